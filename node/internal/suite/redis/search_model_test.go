package redis_test

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"folkmoot/node/internal/nodetest"
)

// scannedKey is a key as a plain read gives it. Its fields are text, tags, n and v, and any may be missing.
type scannedKey struct {
	name   string
	fields map[string]string
	vector []float64
}

// searchModel makes random writes and queries. Each query comes with a plain test of a key.
type searchModel struct {
	*rand.Rand
	t      *testing.T
	isJSON bool
	metric string
}

var modelWords = strings.Fields("ab abc abd bcd cab dab bad ad")

func (m *searchModel) word() string { return modelWords[m.IntN(len(modelWords))] }

func (m *searchModel) words(most int, between string) string {
	words := make([]string, 1+m.IntN(most))
	for i := range words {
		words[i] = m.word()
	}
	return strings.Join(words, between)
}

func (m *searchModel) vector() []float32 {
	scale := float32(int(1) << m.IntN(4))
	return []float32{float32(m.IntN(7)-3) * scale, float32(m.IntN(7)-3) * scale, float32(m.IntN(2))}
}

func blobOf(vector []float32) string {
	blob, _ := binary.Append(nil, binary.LittleEndian, vector)
	return string(blob)
}

func (m *searchModel) write() []any {
	key := func() string { return fmt.Sprint([]string{"in:", "in:", "in:", "out:"}[m.IntN(4)], m.IntN(50)) }
	switch m.IntN(14) {
	case 0:
		return []any{"DEL", key()}
	case 1:
		return []any{"RENAME", key(), key()}
	case 2:
		return []any{"COPY", key(), key(), "REPLACE"}
	case 3:
		return []any{"PEXPIRE", key(), 1 + m.IntN(40)}
	case 4:
		return []any{"HPEXPIRE", key(), 1 + m.IntN(40), "FIELDS", 1, []string{"text", "tags", "n", "v"}[m.IntN(4)]}
	case 5:
		return []any{"MOVE", key(), 1}
	}
	vector, fields, hset := m.vector(), map[string]any{}, []any{"HSET", key(), "other", 1}
	for _, field := range [][2]any{{"text", m.words(6, " ")}, {"tags", m.words(2, ",")}, {"n", m.IntN(9) - 4}, {"v", vector}} {
		if m.IntN(6) == 0 {
			continue
		}
		if fields[field[0].(string)] = field[1]; field[0] == "v" {
			field[1] = blobOf(vector)
		}
		hset = append(hset, field[:]...)
	}
	if document, _ := json.Marshal(fields); m.isJSON {
		return []any{"JSON.SET", hset[1], "$", document}
	}
	return hset
}

// scanScript reads every key under the prefix, with no index.
const scanScript = `local all = {}
	for _, key in ipairs(redis.call('KEYS', 'in:*')) do
		local read = ARGV[1] == '1' and {redis.call('JSON.GET', key)} or redis.call('HGETALL', key)
		table.insert(read, 1, key)
		table.insert(all, read)
	end
	return all`

func (m *searchModel) parseScan(answer any) (keys []scannedKey) {
	for _, item := range answer.([]any) {
		read := item.([]any)
		k := scannedKey{name: read[0].(string), fields: map[string]string{}}
		if m.isJSON {
			var fields map[string]json.RawMessage
			nodetest.Must(m.t, json.Unmarshal([]byte(read[1].(string)), &fields))
			for name, value := range fields {
				k.fields[name] = strings.Trim(string(value), `"`)
			}
			_ = json.Unmarshal(fields["v"], &k.vector) // it may be missing
		}
		for i := 1; i+1 < len(read); i += 2 {
			k.fields[read[i].(string)] = read[i+1].(string)
		}
		for blob := []byte(k.fields["v"]); !m.isJSON && len(blob) > 0; blob = blob[4:] {
			k.vector = append(k.vector, float64(math.Float32frombits(binary.LittleEndian.Uint32(blob))))
		}
		keys = append(keys, k)
	}
	return keys
}

func (m *searchModel) distance(a []float64, b []float32) float64 {
	var aa, ab, bb float64
	for i := range a {
		aa, ab, bb = aa+a[i]*a[i], ab+a[i]*float64(b[i]), bb+float64(b[i]*b[i])
	}
	switch {
	case m.metric == "L2":
		return aa + bb - 2*ab
	case m.metric == "IP" || aa*bb == 0:
		return 1 - ab
	}
	return math.Round((1-ab/math.Sqrt(aa*bb))*1e9) / 1e9
}

func editDistance(a, b string) int {
	if a == "" || b == "" {
		return len(a) + len(b)
	}
	replaced := editDistance(a[1:], b[1:])
	if a[0] != b[0] {
		replaced++
	}
	return min(replaced, 1+editDistance(a[1:], b), 1+editDistance(a, b[1:]))
}

type keyTest = func(scannedKey) bool

func fieldMatches(field, pattern string) keyTest {
	compiled := regexp.MustCompile(pattern)
	return func(k scannedKey) bool { return compiled.MatchString(k.fields[field]) }
}

// query is fully parenthesized, and has the same meaning in both dialects unless it has a vector.
func (m *searchModel) query(depth int, centre []float32) (string, keyTest) {
	a, b := m.word(), m.word()
	if depth > 0 && m.IntN(4) > 0 {
		left, inLeft := m.query(depth-1, centre)
		right, inRight := m.query(depth-1, centre)
		switch m.IntN(6) {
		case 0:
			return "-(" + left + ")", func(k scannedKey) bool { return !inLeft(k) }
		case 1:
			return "(" + left + ") ~(" + right + ")", inLeft
		case 2, 3:
			return "(" + left + ")|(" + right + ")", func(k scannedKey) bool { return inLeft(k) || inRight(k) }
		}
		return "(" + left + ") (" + right + ")", func(k scannedKey) bool { return inLeft(k) && inRight(k) }
	}
	switch kind := m.IntN(12); {
	case kind == 0:
		return "*", func(scannedKey) bool { return true }
	case kind == 1:
		return "@text:" + a[:2] + "*", fieldMatches("text", `\b`+a[:2])
	case kind == 2:
		return "*" + a, fieldMatches("text", a+`\b`)
	case kind == 3:
		return `"` + a + " " + b + `"`, fieldMatches("text", `\b`+a+" "+b+`\b`)
	case kind == 4:
		return "(" + a + " " + b + ")=>{$slop: 1; $inorder: true}", fieldMatches("text", `\b`+a+`( \w+)? `+b+`\b`)
	case kind == 5:
		return "%" + a + "%", func(k scannedKey) bool {
			return slices.ContainsFunc(strings.Fields(k.fields["text"]), func(word string) bool { return editDistance(a, word) <= 1 })
		}
	case kind == 6:
		return "@tags:{" + a + "|" + strings.ToUpper(b) + "}", fieldMatches("tags", `\b(`+a+"|"+b+`)\b`)
	case kind == 7:
		return "@tags:{*" + a + "*}", fieldMatches("tags", a)
	case kind == 8:
		above, most := m.IntN(9)-5, m.IntN(9)-3
		return fmt.Sprintf("@n:[(%d %d]", above, most), func(k scannedKey) bool {
			n, err := strconv.Atoi(k.fields["n"])
			return err == nil && above < n && n <= most
		}
	case kind == 9 && centre != nil:
		radius := []float64{0, 0.31, 1, 40}[m.IntN(4)]
		return fmt.Sprintf("@v:[VECTOR_RANGE %v $v]", radius), func(k scannedKey) bool {
			return k.vector != nil && m.distance(k.vector, centre) <= radius
		}
	}
	return a, fieldMatches("text", `\b`+a+`\b`)
}

// search returns a command, and a function that works out its answer from the keys.
func (m *searchModel) search() (command []any, answer func([]scannedKey) []any) {
	dialect, offset, limit, neighbours := 1+m.IntN(2), m.IntN(3), m.IntN(40), 0
	var centre []float32
	if dialect == 2 {
		centre, neighbours = m.vector(), m.IntN(2)*(1+m.IntN(8))
	}
	query, matches := m.query(3, centre)
	command = []any{"FT.SEARCH", "i", query, "NOCONTENT", "LIMIT", offset, limit, "DIALECT", dialect, "PARAMS", 2, "v", blobOf(centre)}
	rank := func(k scannedKey) float64 {
		n, err := strconv.ParseFloat(k.fields["n"], 64)
		if err != nil {
			return math.Inf(1)
		}
		return n
	}
	if neighbours > 0 {
		command[2] = fmt.Sprintf("(%s)=>[KNN %d @v $v]", query, neighbours)
		rank = func(k scannedKey) float64 { return m.distance(k.vector, centre) }
	} else {
		command = append(command, "SORTBY", "n")
	}
	return command, func(keys []scannedKey) []any {
		keys = slices.DeleteFunc(slices.Clone(keys), func(k scannedKey) bool { return !matches(k) || neighbours > 0 && k.vector == nil })
		slices.SortFunc(keys, func(a, b scannedKey) int {
			return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.name, b.name))
		})
		if neighbours > 0 {
			keys = keys[:min(neighbours, len(keys))]
		}
		want := []any{int64(len(keys))}
		for _, k := range keys[min(offset, len(keys)):min(offset+limit, len(keys))] {
			want = append(want, k.name)
		}
		return want
	}
}

// round writes, scans and searches, in a pipeline or in one transaction. It returns how many searches found anything.
func (m *searchModel) round(pipe goredis.Pipeliner) (found int) {
	for range 12 {
		pipe.Do(m.t.Context(), m.write()...)
	}
	scan := pipe.EvalRO(m.t.Context(), scanScript, nil, m.isJSON)
	searches := map[*goredis.Cmd]func([]scannedKey) []any{}
	for range 12 {
		command, answer := m.search()
		searches[pipe.Do(m.t.Context(), command...)] = answer
	}
	_, _ = pipe.Exec(m.t.Context()) // some writes fail, such as the renaming of a key that is absent
	nodetest.Must(m.t, scan.Err())
	keys := m.parseScan(scan.Val())
	for search, answer := range searches {
		got, err := search.Slice()
		if want := answer(keys); err != nil || !slices.Equal(got, want) {
			m.t.Fatalf("%q\ngave %v, %v\nand a scan %v\namong %v", search.Args(), got, err, want, keys)
		}
		found += min(len(got)-1, 1)
	}
	return found
}

func TestSearchAgreesWithAPlainScan(t *testing.T) {
	t.Parallel()
	member := nodetest.Start(t)
	c := goredis.NewClient(&goredis.Options{Addr: member.RedisAddr(), Protocol: 2, ReadTimeout: time.Minute})
	defer c.Close()
	for seed, metric := range []string{"COSINE", "L2", "IP", "COSINE"} {
		m := &searchModel{Rand: rand.New(rand.NewPCG(uint64(seed), 18)), t: t, isJSON: seed%2 == 1, metric: metric}
		schema := "ON HASH PREFIX 1 in: SCHEMA text TEXT tags TAG n NUMERIC v"
		if m.isJSON {
			schema = "ON JSON PREFIX 1 in: SCHEMA $.text AS text TEXT $.tags AS tags TAG SEPARATOR , $.n AS n NUMERIC $.v AS v"
		}
		var create []any
		for word := range strings.FieldsSeq("FT.CREATE i " + schema + " VECTOR HNSW 6 TYPE FLOAT32 DIM 3 DISTANCE_METRIC " + metric) {
			create = append(create, word)
		}
		nodetest.Must(t, c.FlushAll(t.Context()).Err())
		nodetest.Must(t, c.Do(t.Context(), create...).Err())
		const rounds = 25
		found := 0
		for round := range rounds {
			member.Clock.Advance(time.Duration(m.IntN(10)) * time.Millisecond)
			if m.IntN(12) == 0 {
				nodetest.Must(t, c.Do(t.Context(), "SWAPDB", 0, 1).Err())
			}
			if round%2 == 0 {
				found += m.round(c.Pipeline())
			} else {
				found += m.round(c.TxPipeline())
			}
		}
		if found < 3*rounds {
			t.Errorf("with seed %d, only %d searches found anything", seed, found)
		}
	}
}
