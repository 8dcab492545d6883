package ft

import (
	"math"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/search"
)

// unmeasured are figures of Redis's own structures. Older clients read FT.INFO by position, so each keeps its place.
var unmeasured = strings.Fields(`max_doc_id num_terms num_records inverted_sz_mb vector_index_sz_mb total_inverted_index_blocks
	offset_vectors_sz_mb doc_table_size_mb sortable_values_size_mb key_table_size_mb records_per_doc_avg bytes_per_record_avg
	offsets_per_term_avg offset_bits_per_record_avg`)

// info waits for the index, as a search does, so it never finds one that is being built.
func info(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	d, err := find(tx, args[0])
	if err != nil {
		return nil, err
	}
	var totals search.Totals
	d.live(tx).Inspect(tx, d.readable(tx), func(s *search.Snapshot) { totals = s.Totals() })

	s, attributes := d.schema, reply.Array{}
	for _, f := range s.fields {
		attributes = append(attributes, f.describe(tx.Call.Format))
	}
	m := reply.Map{
		reply.Text("index_name"), reply.Text(d.Name),
		reply.Text("index_options"), reply.Texts(s.options...),
		reply.Text("index_definition"), s.describe(),
		reply.Text("attributes"), attributes,
		reply.Text("num_docs"), reply.Int(totals.Documents),
	}
	for _, name := range unmeasured {
		m = append(m, reply.Text(name), reply.Double(math.NaN()))
	}
	m = append(m,
		reply.Text("hash_indexing_failures"), reply.Int(totals.Unfit),
		reply.Text("indexing"), reply.Int(0),
		reply.Text("percent_indexed"), reply.Double(1),
		reply.Text("gc_stats"), reply.Map{},
		reply.Text("cursor_stats"), reply.Map{},
	)
	if s.ownStopWords != nil {
		m = append(m, reply.Text("stopwords_list"), reply.Texts(s.ownStopWords...))
	}
	return m, nil
}

func (s *schema) describe() reply.Map {
	keyType := "HASH"
	if s.holds == keyspace.JSON {
		keyType = "JSON"
	}
	m := reply.Map{reply.Text("key_type"), reply.Text(keyType), reply.Text("prefixes"), reply.Texts(s.prefixes...)}
	if s.language != search.English {
		m = append(m, reply.Text("default_language"), reply.Text(s.language))
	}
	if m = append(m, reply.Text("default_score"), reply.Double(s.score)); s.scoreField != nil {
		m = append(m, reply.Text("score_field"), reply.Text(s.scoreField.Name))
	}
	return m
}

func (f *Field) describe(format reply.Format) reply.Reply {
	items := reply.Texts("identifier", f.Identifier, "attribute", f.Name, "type", string(f.Type))
	switch f.Type {
	case Text:
		items = append(items, reply.Text("WEIGHT"), reply.Double(f.weight))
	case Tag:
		items = append(items, reply.Texts("SEPARATOR", f.separator)...)
	case Vector:
		items = append(items, reply.Texts("algorithm", f.algorithm, "data_type", f.numberType)...)
		items = append(items, reply.Text("dim"), reply.Int(f.dimensions), reply.Text("distance_metric"), reply.Text(f.metric))
		if f.algorithm == "HNSW" {
			items = append(items, reply.Text("M"), reply.Int(f.links), reply.Text("ef_construction"), reply.Int(f.construction))
		}
	default:
	}
	if format == reply.RESP3 {
		return append(reply.Map(items), reply.Text("flags"), reply.Texts(f.flags...))
	}
	return append(items, reply.Texts(f.flags...)...)
}
