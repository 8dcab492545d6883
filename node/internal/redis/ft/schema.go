package ft

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/search"
)

// schema is an index's definition, parsed. It is shared, and never modified.
type schema struct {
	digest string // of its words

	holds      keyspace.Type
	prefixes   []string
	language   search.Language
	score      float64
	scoreField *Field
	options    []string // that only save Redis memory
	stopWords  map[string]bool
	// ownStopWords is nil if they are the usual ones.
	ownStopWords []string

	fields []*Field
	byName map[string]*Field
}

// FieldType is how a field's values are indexed.
type FieldType string

// The types of field.
const (
	Tag     FieldType = "TAG"
	Text    FieldType = "TEXT"
	Numeric FieldType = "NUMERIC"
	Geo     FieldType = "GEO"
	Vector  FieldType = "VECTOR"
)

// Field is one field of a schema. Queries call it by its Name. Its Identifier is a hash's field, or a JSONPath.
type Field struct {
	Name, Identifier string
	Type             FieldType
	Sortable         bool

	attribute search.Attribute
	path      *jsondoc.Path // nil for a hash
	flags     []string      // its options that have no value, in capitals
	weight    float64
	separator string // empty if tags are not split
	vectorSpec
}

// The flags of a field that take effect.
const (
	caseSensitive = "CASESENSITIVE"
	indexEmpty    = "INDEXEMPTY"
	indexMissing  = "INDEXMISSING"
	noIndex       = "NOINDEX"
	noStem        = "NOSTEM"
	sortable      = "SORTABLE"
	unnormalized  = "UNF"
)

var flagsByType = map[FieldType][]string{
	Tag:     {sortable, unnormalized, noIndex, indexMissing, indexEmpty, "WITHSUFFIXTRIE", caseSensitive},
	Text:    {sortable, unnormalized, noIndex, indexMissing, indexEmpty, "WITHSUFFIXTRIE", noStem},
	Numeric: {sortable, unnormalized, noIndex, indexMissing},
	Geo:     {sortable, unnormalized, noIndex, indexMissing},
	Vector:  {indexMissing},
}

func (f *Field) has(flag string) bool { return slices.Contains(f.flags, flag) }

// parseSchema reads the words of FT.CREATE after the index's name, and then those of the fields that each FT.ALTER added.
func parseSchema(words []string, added ...[]string) (*schema, error) {
	if text := strings.Join(slices.Concat(words, slices.Concat(added...)), " "); len(text) > maxDefinitionBytes {
		return nil, op.TooLarge("the index's definition has %d bytes, and the limit is %d", len(text), maxDefinitionBytes)
	} else if !utf8.ValidString(text) {
		return nil, op.Invalid("an index's prefixes, fields and stop words must be UTF-8")
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q%q", words, added))
	s := &schema{digest: string(digest[:]), holds: keyspace.Hash, language: search.English, score: 1}
	s.stopWords, s.byName = usualStopWords, map[string]*Field{}

	a, scoreField := &Arguments{Rest: words}, ""
	for a.More() && !a.Skip("schema") {
		if a.Skip("score_field") {
			scoreField = a.Text()
		} else {
			s.parseOption(a)
		}
	}
	if scoreField != "" {
		s.scoreField = s.newField(a, scoreField)
		s.scoreField.Type = Numeric
	}
	if len(s.prefixes) == 0 {
		s.prefixes = []string{""}
	}
	if !a.More() {
		a.Fail(op.Invalid("Fields arguments are missing: an index needs SCHEMA, and at least one field"))
	}
	for _, a.Rest = range append([][]string{a.Rest}, added...) {
		for a.Err == nil && a.More() {
			s.parseField(a)
		}
	}
	return s, a.Err
}

func (s *schema) parseOption(a *Arguments) {
	switch option := a.NextOption(); option {
	case "on":
		s.holds = map[string]keyspace.Type{"HASH": keyspace.Hash, "JSON": keyspace.JSON}[a.choice("HASH", "JSON")]
	case "prefix":
		if s.prefixes = a.Counted(); len(s.prefixes) > maxPrefixes || len(strings.Join(s.prefixes, "")) > maxPrefixBytes {
			a.Fail(op.TooLarge("an index may have at most %d prefixes, of %d bytes in all", maxPrefixes, maxPrefixBytes))
		}
	case "language":
		s.language = a.language()
	case "score":
		s.score = a.Number()
	case "stopwords":
		s.ownStopWords = append([]string{}, a.Counted()...)
		s.stopWords = setOfWords(s.ownStopWords)
	case "maxtextfields", "nooffsets", "nohl", "nofields", "nofreqs":
		s.options = append(s.options, strings.ToUpper(option))
	case "indexall":
		a.choice("ENABLE", "DISABLE")
	case "skipinitialscan":
		a.Fail(errSkipInitialScan)
	case "filter", "temporary", "language_field", "payload_field":
		a.Fail(errUnsupported(option))
	default:
		a.Fail(errUnknownArgument(option))
	}
}

var errSkipInitialScan = op.Invalid("SKIPINITIALSCAN is not supported: an index always has the keys that exist")

func errUnknownArgument(option string) error { return redisError("Unknown argument `%s`", option) }

func (a *Arguments) language() search.Language {
	language := search.Language(strings.ToLower(a.Text()))
	if !language.HasStemmer() {
		a.Fail(errUnsupported("language " + string(language)))
	}
	return language
}

func (s *schema) newField(a *Arguments, identifier string) *Field {
	f := &Field{Name: identifier, Identifier: identifier, weight: 1, separator: ","}
	if s.holds == keyspace.JSON {
		path, err := jsondoc.Compile(identifier)
		f.path, f.separator = path, ""
		a.Fail(err)
	}
	return f
}

func (s *schema) parseField(a *Arguments) {
	f := s.newField(a, a.Text())
	if a.Skip("as") {
		f.Name = a.Text()
	}
	a.option = "field type"
	if f.Type = FieldType(a.choice(string(Tag), string(Text), string(Numeric), string(Geo), string(Vector))); f.Type == Vector {
		f.parseVectorSpec(a)
	}
	for f.parseOption(a) {
		f.Sortable = f.has(sortable)
	}
	switch {
	case s.byName[f.Name] != nil:
		a.Fail(redisError("Duplicate field in schema - %.128s", f.Name))
	case len(s.fields) == maxFields:
		a.Fail(op.TooLarge("an index may have at most %d fields", maxFields))
	}
	f.attribute = search.Attribute(len(s.fields))
	s.fields, s.byName[f.Name] = append(s.fields, f), f
}

// parseOption reports false at a word that is none of the field's options, and so starts the next field.
func (f *Field) parseOption(a *Arguments) bool {
	switch flag := strings.ToUpper(a.peek()); {
	case slices.Contains(flagsByType[f.Type], flag):
		a.NextOption()
		f.flags = append(f.flags, flag)
	case f.Type == Text && a.Skip("weight"):
		f.weight = a.Number()
	case f.Type == Text && a.Skip("phonetic"):
		a.Fail(errUnsupported("phonetic"))
	case f.Type == Tag && a.Skip("separator"):
		if f.separator = a.Text(); utf8.RuneCountInString(f.separator) != 1 {
			a.Bad("it takes one character")
		}
	default:
		return false
	}
	return true
}

// outerPrefixes returns the prefixes that start with no other, in order.
func (s *schema) outerPrefixes() (outer []string) {
	for _, prefix := range slices.Sorted(slices.Values(s.prefixes)) {
		if len(outer) == 0 || !strings.HasPrefix(prefix, outer[len(outer)-1]) {
			outer = append(outer, prefix)
		}
	}
	return outer
}
