package ft

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

// searchRequest is FT.SEARCH.
type searchRequest struct {
	*Request
	noContent, withSortKeys bool
	returned                []returned // nil for every field
	sortBy                  string
	descending              bool
	offset, limit           int
}

// returned is a field that RETURN names.
type returned struct{ identifier, as string }

func searchIndex(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	request, err := NewRequest(tx, args[0], args[1])
	if err != nil {
		return nil, err
	}
	r, a := &searchRequest{Request: request, limit: 10}, &Arguments{Rest: textsOf(args[2:])}
	for a.More() {
		if name := a.NextOption(); !r.Option(a, name) {
			r.searchOption(a, name)
		}
	}
	if a.Err != nil {
		return nil, a.Err
	}
	q, err := r.parse()
	if err != nil {
		return nil, err
	}
	if r.sortBy != "" && r.Field(r.sortBy) == nil && !slices.Contains(r.yields, r.sortBy) {
		return nil, redisError("Property `%.128s` not loaded nor in schema", r.sortBy)
	}
	total, page := r.page(q)
	return r.answer(total, page), nil
}

func (r *searchRequest) searchOption(a *Arguments, name string) {
	switch name {
	case "nocontent":
		r.noContent = true
	case "withscores":
		r.Scored = true
	case "withsortkeys":
		r.withSortKeys = true
	case "withcount", "withoutcount": // The count is always exact.
	case "limit":
		r.offset, r.limit = a.Integer(0, maxResults), a.Integer(0, maxResults)
	case "sortby":
		r.sortBy = strings.TrimPrefix(a.Text(), "@")
		r.descending = !a.Skip("asc") && a.Skip("desc")
	case "return":
		r.parseReturned(a)
	case "inkeys":
		db, records := keyspace.Selected(r.tx), search.Records{}
		for _, key := range a.Counted() {
			records[table.Ref{Table: keyTable, Key: db.Path(key)}] = true
		}
		r.filters = append(r.filters, records)
	case "infields":
		names := a.Counted()
		r.textFields = slices.DeleteFunc(r.textFields, func(f *Field) bool { return len(names) > 0 && !slices.Contains(names, f.Name) })
	case "filter":
		r.parseFilter(a, Numeric, 2)
	case "geofilter":
		r.parseFilter(a, Geo, 4)
	case "summarize", "highlight", "withpayloads", "payload", "expander", "explainscore", "format":
		a.Fail(errUnsupported(name))
	default:
		a.Fail(errUnknownArgument(name))
	}
}

func (r *searchRequest) parseReturned(outer *Arguments) {
	a := &Arguments{Rest: outer.Counted()}
	r.noContent = r.noContent || !a.More()
	for a.More() {
		f := returned{identifier: a.Text()}
		if f.as = f.identifier; a.Skip("as") {
			f.as = a.Text()
		}
		if r.returned = append(r.returned, f); len(r.returned) > maxFields {
			a.Fail(op.TooLarge("RETURN may name at most %d fields", maxFields))
		}
	}
	outer.Fail(a.Err)
}

// parseFilter reads a field, and the words that a query would have in its brackets.
func (r *searchRequest) parseFilter(a *Arguments, of FieldType, count int) {
	f, words := r.Field(a.Text()), make([]string, count)
	for i := range words {
		words[i] = a.Text()
	}
	if f == nil || f.Type != of {
		a.Bad("it takes a " + string(of) + " field of the index")
		return
	}
	filter, err := f.inRange(words)
	r.filters = append(r.filters, filter)
	a.Fail(err)
}

// page returns the number of matches, and those that LIMIT asks for.
func (r *searchRequest) page(q search.Selection) (total int, page []Match) {
	if r.limit == 0 {
		return r.count(q), nil
	}
	if r.Scored || r.sortBy == "" && q.Nearest == nil {
		q.Scorer, q.OnlyToRank = scorers[r.scorer], !r.Scored
	}
	order := usualOrder(q)
	if r.sortBy != "" {
		order = r.compareSortKeys
	}
	kept := search.NewBest(r.offset+r.limit, order)
	best := r.each(q, func(m Match) {
		total, m.sortKey = total+1, r.sortKeyOf(&m)
		kept.Offer(m)
	})
	page = kept.Sorted()
	page = page[min(r.offset, len(page)):]
	for i := range page {
		page[i].Score = r.shownScore(page[i].Score, best)
	}
	return total, page
}

func (r *searchRequest) count(q search.Selection) (total int) {
	if all, isAnd := q.Where.(search.And); isAnd && len(all) == 0 && q.Nearest == nil { // which tells of no value
		r.inspect(func(s *search.Snapshot) { total = s.Totals().Documents })
		return total
	}
	tally := keyspace.Selected(r.tx).Tally()
	r.each(q, func(m Match) {
		total++
		tally.Add(m.Key)
	})
	tally.Audit()
	return total
}

func (r *searchRequest) sortKeyOf(m *Match) string {
	f := r.Field(r.sortBy)
	if distance, yielded := m.Distance(r.sortBy); yielded {
		return numberKey + search.Ordered(distance)
	} else if f == nil {
		return ""
	}
	if f.keepsSortKey() {
		return m.sortKeys.of(f)
	}
	k := keyspace.KeyUnchecked(r.tx, keyspace.Selected(r.tx).Path(m.Key))
	values, _ := contentOf(&k).values(f)
	return f.sortKey(values)
}

// compareSortKeys puts the documents that lack the field last. Equal values go by key, in the same direction.
func (r *searchRequest) compareSortKeys(a, b Match) int {
	order := cmp.Or(strings.Compare(a.sortKey, b.sortKey), strings.Compare(a.Key, b.Key))
	if r.descending || (a.sortKey == "") != (b.sortKey == "") {
		return -order
	}
	return order
}

func (r *searchRequest) answer(total int, page []Match) reply.Reply {
	flat, results := reply.Array{reply.Int(total)}, reply.Array{}
	for i := range page {
		parts := r.partsOf(&page[i])
		results = append(results, append(parts, reply.Text("values"), reply.Array{}))
		for j := 1; j < len(parts); j += 2 {
			flat = append(flat, parts[j])
		}
	}
	if r.tx.Call.Format != reply.RESP3 {
		return flat
	}
	return reply.Map{
		reply.Text("attributes"), reply.Array{},
		reply.Text("format"), reply.Status("STRING"),
		reply.Text("results"), results,
		reply.Text("total_results"), reply.Int(total),
		reply.Text("warning"), reply.Array{},
	}
}

// partsOf returns a result as RESP3 has it. RESP2 has the same values, without their names.
func (r *searchRequest) partsOf(m *Match) reply.Map {
	m.Audit()
	parts := reply.Map{reply.Text("id"), reply.Text(m.Key)}
	if r.Scored {
		parts = append(parts, reply.Text("score"), reply.Double(m.Score))
	}
	if r.withSortKeys {
		parts = append(parts, reply.Text("sortkey"), shownSortKey(m.sortKey))
	}
	if r.noContent {
		return parts
	}
	fields := reply.Map{}
	for _, p := range r.fieldsOf(m) {
		fields = append(fields, reply.Text(p.Name), reply.Text(p.Value))
	}
	return append(parts, reply.Text("extra_attributes"), fields)
}

func shownSortKey(key string) reply.Reply {
	if number, isNumber := strings.CutPrefix(key, numberKey); isNumber {
		return reply.Text(numberKey + reply.Double(search.Unordered(number)).String())
	} else if key == "" {
		return reply.Null{}
	}
	return reply.Text(key)
}

func (r *searchRequest) fieldsOf(m *Match) (pairs []Pair) {
	add := func(f returned) {
		if distance, yielded := m.Distance(f.identifier); yielded {
			pairs = append(pairs, Pair{f.as, strconv.FormatFloat(distance, 'g', 12, 64)})
		} else if value, found := m.Load(f.identifier); found {
			pairs = append(pairs, Pair{f.as, value})
		}
	}
	for _, f := range r.returned {
		add(f)
	}
	if r.returned != nil {
		return pairs
	}
	for _, name := range r.yields {
		add(returned{name, name})
	}
	if r.index.schema.holds == keyspace.JSON && r.Field(r.sortBy) != nil {
		add(returned{r.sortBy, r.sortBy})
	}
	return append(pairs, m.LoadAll()...)
}
