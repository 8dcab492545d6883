package ft

import (
	"encoding/binary"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/geo"
	"folkmoot/node/internal/redis/jsondoc"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// content is what a key holds: a hash, or else a JSON document.
type content struct {
	hash keyspace.Fields
	json jsondoc.Value
}

func contentOf(k *keyspace.Key) *content {
	if k.Type() == keyspace.JSON {
		return &content{json: k.Value()}
	}
	return &content{hash: k.Fields()}
}

func (c *content) field(name string) ([]byte, bool) {
	e, found := c.hash.Get(name)
	if !found {
		return nil, false
	}
	return c.hash.Value(e), true
}

func isNumber(v jsondoc.Value) bool { return v.Kind() == jsondoc.Integer || v.Kind() == jsondoc.Number }

// values returns a field's values as text. It reports false if some JSON is not of the field's type.
func (c *content) values(f *Field) (values []string, fit bool) {
	if c.json == nil {
		if value, found := c.field(f.Identifier); found {
			values = []string{string(value)}
		}
		return values, true
	}
	selected, err := f.path.Select(c.json)
	for _, v := range selected {
		items := []jsondoc.Value{v}
		if v.Kind() == jsondoc.Array {
			items = slices.Collect(v.Items())
		}
		for _, item := range items {
			switch kind := item.Kind(); {
			case kind == jsondoc.Null:
			case f.Type == Numeric && isNumber(item), f.Type != Numeric && kind == jsondoc.String, f.Type == Tag && kind == jsondoc.Boolean:
				values = append(values, item.Text())
			default:
				return nil, false
			}
		}
	}
	return values, err == nil
}

// vector is values for a field of vectors. It returns nil if there is none.
func (c *content) vector(f *Field) (v *vector.Vector, fit bool) {
	if c.json == nil {
		blob, found := c.field(f.Identifier)
		v = f.vectorOfBlob(blob)
		return v, v != nil || !found
	}
	selected, err := f.path.Select(c.json)
	if len(selected) == 0 || selected[0].Kind() == jsondoc.Null {
		return nil, err == nil
	}
	v = f.vectorOfJSON(selected[0])
	return v, v != nil
}

// documentsAt returns the document of the key at a path, if it is of the index's type.
func (s *schema) documentsAt(tx *op.Tx, ref table.Ref) []search.Document {
	k := keyspace.KeyUnchecked(tx.AsServer(), ref.Key) // each has its own limit on what it reads
	if k.Type() != s.holds {
		return nil
	}
	data := &keyData{ownership: k.Ownership()}
	d, fit := s.documentOf(contentOf(&k), data)
	if !fit {
		d = search.Document{Attributes: &search.Attributes{Unfit: true}}
	}
	d.Attributes.Until, d.Attributes.Data = int64(k.NextExpiry()), data
	return []search.Document{d}
}

// keyData is what the index keeps of a key, besides its terms and vectors.
type keyData struct {
	ownership keyspace.Ownership
	sortKeys  sortKeys
}

// sortKeys has the sort key of each field, after its length in four bytes. It is empty unless the field keepsSortKey.
// One string takes less memory than a list of them.
type sortKeys string

func (keys sortKeys) of(f *Field) string {
	var key sortKeys
	for range f.attribute + 1 {
		end := 4 + binary.BigEndian.Uint32([]byte(keys[:4]))
		key, keys = keys[4:end], keys[end:]
	}
	return string(key)
}

// documentOf also sets the sort keys. It reports false if any value is not of its field's type: Redis then indexes none of them.
func (s *schema) documentOf(c *content, data *keyData) (d search.Document, fit bool) {
	keys := make([]byte, 0, 512)
	d.Attributes = &search.Attributes{Boost: s.boostOf(c)}
	for _, f := range s.fields {
		present, key := false, ""
		if f.Type == Vector {
			v, fit := c.vector(f)
			if !fit {
				return d, false
			}
			d.Vectors, present = append(d.Vectors, v), v != nil
		} else {
			values, fit := c.values(f)
			if !fit || slices.ContainsFunc(values, func(value string) bool { return !f.has(noIndex) && !s.add(d.Attributes, f, value) }) {
				return d, false
			}
			if present = len(values) > 0; f.keepsSortKey() {
				key = f.sortKey(values)
			}
		}
		if !present && f.has(indexMissing) {
			d.Attributes.Terms = append(d.Attributes.Terms, f.attribute.Missing())
		}
		keys = append(binary.BigEndian.AppendUint32(keys, uint32(len(key))), key...)
	}
	data.sortKeys = sortKeys(keys)
	return d, true
}

func (s *schema) boostOf(c *content) float64 {
	if s.scoreField != nil {
		if values, _ := c.values(s.scoreField); len(values) > 0 {
			a := &Arguments{Rest: values}
			if score := a.Number(); a.Err == nil {
				return score
			}
		}
	}
	return s.score
}

// add reports false if the value is not of the field's type.
func (s *schema) add(to *search.Attributes, f *Field, value string) bool {
	var terms []string
	switch f.Type {
	case Text:
		to.Texts = append(to.Texts, search.Text{Attribute: f.attribute, Words: wordsOf(value, s.stopWords), Language: f.stemmedIn(s.language)})
		if value == "" && f.has(indexEmpty) {
			terms = []string{""}
		}
	case Tag:
		terms = f.tagsOf(value)
	case Numeric:
		n, err := command.Float([]byte(value))
		if err != nil {
			return false
		}
		terms = []string{search.Ordered(n)}
	default:
		place, err := geo.ParsePlace(value)
		if err != nil {
			return false
		}
		terms = []string{search.Ordered(place.Lat) + search.Ordered(place.Lon)}
	}
	for _, term := range terms {
		to.Terms = append(to.Terms, f.attribute.Term(term))
	}
	return true
}

// placeOf reads the text of a GEO field's term.
func placeOf(term string) geo.Place {
	return geo.Place{Lat: search.Unordered(term), Lon: search.Unordered(term[len(term)/2:])}
}

func (f *Field) stemmedIn(language search.Language) search.Language {
	if f.has(noStem) {
		return ""
	}
	return language
}

func (f *Field) tagsOf(value string) (tags []string) {
	parts := []string{value}
	if f.separator != "" {
		parts = strings.Split(value, f.separator)
	}
	for _, part := range parts {
		if tag := strings.TrimSpace(part); tag != "" || f.has(indexEmpty) {
			tags = append(tags, f.folded(tag))
		}
	}
	return tags
}

// folded returns a word or a tag as the index has it.
func (f *Field) folded(text string) string {
	if f.has(caseSensitive) {
		return text
	}
	return lowerCase(text)
}

// keepsSortKey is false for what may be long. A search that sorts by that reads each match.
func (f *Field) keepsSortKey() bool { return f.Sortable || f.Type != Text && f.Type != Vector }

// A sort key is one of these and then its text, or is empty if there is no value.
const numberKey, textKey = "#", "$"

func (f *Field) sortKey(values []string) string {
	switch {
	case len(values) == 0:
		return ""
	case f.Type == Numeric:
		n, _ := command.Float([]byte(values[0]))
		return numberKey + search.Ordered(n)
	case f.Sortable && f.path == nil && !f.has(unnormalized) && !f.has(caseSensitive):
		return textKey + search.Fold(values[0])
	default:
		return textKey + values[0]
	}
}
