package redisimport

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// An index is not copied, since only its creator may drop it, and a framework such as mem0 does that at each start.

// indexCure returns the command that makes an index like the source's, or the usual advice if FT.INFO does not tell enough.
func (d *database) indexCure(ctx context.Context, name string) string {
	info, err := d.source.one(ctx, "FT.INFO", name)
	command := createCommand(name, fields(info))
	if err != nil || command == nil {
		return createIndex
	}
	for i, word := range command {
		if quoted := strconv.Quote(word); word == "" || strings.ContainsAny(quoted, ` '\`) {
			command[i] = quoted
		}
	}
	return "unless its application creates it, send this as that application: " + strings.Join(command, " ")
}

// indexOptions are the properties of a definition, with their options and the values that need none.
var indexOptions = []struct{ property, option, usual string }{
	{"filter", "FILTER", ""}, {"default_language", "LANGUAGE", "english"}, {"default_score", "SCORE", "1"},
	{"language_field", "LANGUAGE_FIELD", "__language"}, {"score_field", "SCORE_FIELD", "__score"}, {"payload_field", "PAYLOAD_FIELD", "__payload"},
}

// createCommand keeps the options that Folkmoot lacks, so that they are refused and not lost.
func createCommand(name string, info map[string]any) []string {
	definition := fields(info["index_definition"])
	command := []string{"FT.CREATE", name, "ON", text(definition["key_type"])}
	command = append(command, counted("PREFIX", texts(definition["prefixes"]))...)
	for _, o := range indexOptions {
		if value := text(definition[o.property]); value != "" && value != o.usual {
			command = append(command, o.option, value)
		}
	}
	if stopWords, given := info["stopwords_list"]; given {
		command = append(command, counted("STOPWORDS", texts(stopWords))...)
	}
	var schema []string
	for _, attribute := range list(info["attributes"]) {
		field := fieldWords(texts(attribute))
		if field == nil {
			return nil
		}
		schema = append(schema, field...)
	}
	if schema == nil {
		return nil
	}
	return slices.Concat(command, []string{"SCHEMA"}, schema)
}

// vectorOptions are the properties of a vector field that FT.CREATE needs. Search is exact, so the others would have no effect.
var vectorOptions = []struct{ property, option string }{{"data_type", "TYPE"}, {"dim", "DIM"}, {"distance_metric", "DISTANCE_METRIC"}}

// fieldWords takes "identifier", "attribute" and "type", each with its value, and then a field's options. It returns nil if some are missing.
func fieldWords(described []string) []string {
	const head = 6
	if len(described) < head {
		return nil
	}
	field, options := []string{described[1], "AS", described[3], described[5]}, described[head:]
	if described[5] != "VECTOR" {
		if i := slices.Index(options, "SEPARATOR"); i >= 0 && i+1 < len(options) && options[i+1] == "" { // a JSON tag has none
			options = slices.Delete(options, i, i+2)
		}
		return append(field, options...)
	}
	var settings []string
	for _, o := range vectorOptions {
		i := slices.Index(options, o.property)
		if i < 0 || i+1 == len(options) {
			return nil
		}
		settings = append(settings, o.option, options[i+1])
	}
	if field = append(field, counted("FLAT", settings)...); slices.Contains(options, "INDEXMISSING") {
		field = append(field, "INDEXMISSING")
	}
	return field
}

func counted(option string, values []string) []string {
	return append([]string{option, strconv.Itoa(len(values))}, values...)
}

func texts(answer any) (all []string) {
	for _, item := range list(answer) {
		if n, isNumber := item.(int64); isNumber {
			item = strconv.FormatInt(n, 10)
		}
		all = append(all, text(item))
	}
	return all
}
