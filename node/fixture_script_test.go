package node_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// This file plays a fixture's scripts. testdata/README.md describes their lines.

// anyAnswer stands in a recorded answer for a value that is not the same in every run, such as a new token.
const anyAnswer = "*"

// scriptLine is a line of a script, with the answer that the version which wrote the fixture gave.
type scriptLine struct {
	where, command, words, answer string
}

func (f *fixture) script(name string) (lines []scriptLine) {
	text, err := os.ReadFile(filepath.Join(f.folder, name))
	succeed(f.t, err)
	for i, line := range strings.Split(string(text), "\n") {
		switch first, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case first == "" || first[0] == '#' || first == "imported=" && !f.imported:
		case first == "=":
			lines[len(lines)-1].answer = rest
		case first == "imported=":
			lines[len(lines)-1].answer, lines[len(lines)-1].words = rest, ""
		default:
			command, words, _ := strings.Cut(strings.TrimSpace(line), " => ")
			lines = append(lines, scriptLine{where: fmt.Sprintf("%s:%d", name, i+1), command: command, words: words})
		}
	}
	return lines
}

// play runs a script, and reports each answer that is not the recorded one.
func (f *fixture) play(name string) {
	f.t.Helper()
	lines := f.script(name)
	recorded := map[string]string{} // all the answers of each operation
	for _, line := range lines {
		recorded[operationOf(line.command)] += line.answer
	}
	for _, line := range lines {
		command, patient := strings.CutPrefix(line.command, "soon ")
		problem := func() string { return line.problemWith(f.run(command), recorded[operationOf(command)]) }
		found := problem()
		for deadline := time.Now().Add(fixturePatience); patient && found != "" && time.Now().Before(deadline); found = problem() {
			time.Sleep(20 * time.Millisecond)
		}
		if found != "" {
			f.t.Errorf("%s: %.200s\n%s", line.where, command, found)
		}
		if found != "" && patient {
			f.t.FailNow() // The lines that follow depend on it.
		}
	}
}

func operationOf(command string) string {
	command = strings.TrimPrefix(strings.TrimPrefix(command, "soon "), "paged ")
	return append(strings.Fields(command), "")[1]
}

func (l scriptLine) problemWith(answer, recorded string) string {
	if !strings.Contains(answer, l.words) {
		return fmt.Sprintf("the answer lacks %s: %.2000s", l.words, answer)
	}
	got, want := decodeAnswer(answer), decodeAnswer(l.answer)
	if where := difference(got, want, recorded); where != "" {
		return fmt.Sprintf("the answer%s\nall of it: %.2000s", where, answer)
	}
	return ""
}

// decodeAnswer decodes an answer that is a JSON object, and keeps only the kind of a refusal, whose wording may change.
func decodeAnswer(answer string) any {
	if words := strings.Fields(answer); len(words) > 1 && words[0] == "(error)" {
		return words[0] + " " + words[1]
	}
	var object map[string]any
	decoder := json.NewDecoder(strings.NewReader(answer))
	decoder.UseNumber()
	if decoder.Decode(&object) != nil {
		return answer
	}
	return object
}

// difference says where got first differs from want. A later version may add a field to a result,
// so an extra field counts only if it is in recorded, the operation's other answers.
func difference(got, want any, recorded string) string {
	if want == anyAnswer {
		return ""
	}
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return differenceOfFields(got, want, recorded)
		}
	case []any:
		if got, ok := got.([]any); ok {
			return differenceOfItems(got, want, recorded)
		}
	default:
		if got == want {
			return ""
		}
	}
	return fmt.Sprintf(" is %.500s, and was %.500s", jsonOf(got), jsonOf(want))
}

func differenceOfFields(got, want map[string]any, recorded string) string {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if _, present := got[name]; !present && want[name] != anyAnswer {
			return " lacks the field " + name
		}
		if where := difference(got[name], want[name], recorded); where != "" {
			return "." + name + where
		}
	}
	for name := range got {
		if _, present := want[name]; !present && strings.Contains(recorded, `"`+name+`":`) {
			return " has gained the field " + name
		}
	}
	return ""
}

func differenceOfItems(got, want []any, recorded string) string {
	for i := range min(len(got), len(want)) {
		if where := difference(got[i], want[i], recorded); where != "" {
			return fmt.Sprintf("[%d]%s", i, where)
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf(" has %d items, and had %d", len(got), len(want))
	}
	return ""
}

func jsonOf(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// run carries out one line of a script. Each goes to the next member in turn.
func (f *fixture) run(command string) string {
	f.turn++
	command = os.Expand(command, func(name string) string { return f.Values[name] })
	switch first, rest, _ := strings.Cut(command, " "); first {
	case "at":
		f.setClock(rest)
		f.run("admin redis DEL no-such-key") // The leader runs the timers that are due before any write.
		return ""
	case "keep":
		name, field, _ := strings.Cut(rest, " ")
		answer, _ := decodeAnswer(f.last).(map[string]any)
		f.Values[name] = fmt.Sprint(answer[field])
		return ""
	case "paged":
		return f.readPages(rest)
	case "remnants":
		return f.remnants(rest)
	case "visit":
		return f.visit(rest)
	case "import":
		return f.importFile(rest)
	case "prune":
		return f.call("admin", "audit.prune", pruneInput(f.t, []byte(f.call("admin", "audit.export", "{}"))))
	default:
		operation, input, _ := strings.Cut(rest, " ")
		f.last = f.call(first, operation, input)
		return f.last
	}
}

func (f *fixture) call(who, operation, input string) string {
	switch operation {
	case "redis":
		return f.redisOf(who).Do(input)
	case "send":
		f.redisOf(who).Send(input + "\r\n")
		return ""
	case "receive":
		return f.redisOf(who).Reply()
	}
	answer, err := f.post(who, operation, []byte(input))
	switch {
	case err != nil:
		return "(error) " + err.Error()
	case operation == "export":
		return f.summarize(answer)
	}
	return string(bytes.TrimSpace(answer))
}

// post returns a refusal as an error that starts with its kind.
func (f *fixture) post(who, operation string, input []byte) ([]byte, error) {
	url := f.doors[f.turn%len(f.doors)].URL() + "/v1/" + operation
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, url, bytes.NewReader(input))
	succeed(f.t, err)
	request.Header.Set("Authorization", "Bearer "+f.Values[who])
	request.Header.Set("Content-Type", "application/json")
	response, err := f.http.Do(request)
	succeed(f.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	succeed(f.t, err)
	if response.StatusCode == http.StatusOK {
		return body, nil
	}
	var refusal struct {
		Error struct{ Kind, Message string }
	}
	succeed(f.t, json.Unmarshal(body, &refusal))
	return nil, fmt.Errorf("%s %s", refusal.Error.Kind, refusal.Error.Message)
}

// redisOf keeps one connection for each identity, so that SELECT lasts.
func (f *fixture) redisOf(who string) *redistest.Conn {
	if f.redis[who] == nil {
		f.redis[who] = redistest.Dial(f.t, f.doors[len(f.redis)%len(f.doors)].RedisAddr())
		f.redis[who].Check("AUTH "+f.Values[who], "OK")
	}
	return f.redis[who]
}

// readPages reads a list two items at a time, and answers as if they had come in one page.
func (f *fixture) readPages(command string) string {
	words := strings.SplitN(command, " ", 3)
	var input map[string]any
	succeed(f.t, json.Unmarshal([]byte(words[2]), &input))
	input["limit"] = 2
	items := []json.RawMessage{}
	for {
		var page struct {
			Items []json.RawMessage
			Next  string
		}
		if answer := f.call(words[0], words[1], jsonOf(input)); json.Unmarshal([]byte(answer), &page) != nil {
			return answer
		}
		if items = append(items, page.Items...); page.Next == "" || page.Next == input["after"] {
			return jsonOf(map[string]any{"items": items})
		}
		input["after"] = page.Next
	}
}

// summarize names the records of an export that are exactly as in the saved export, and gives the others in full.
func (f *fixture) summarize(file []byte) string {
	header, records := recordsOf(file)
	_, saved := recordsOf(f.read("all.jsonl.gz"))
	same, other := []string{}, []any{}
	for _, text := range slices.Sorted(maps.Keys(records)) {
		if record := records[text]; saved[text] != nil {
			same = append(same, fmt.Sprint(record["table"], " ", record["key"]))
		} else {
			other = append(other, record)
		}
	}
	slices.Sort(same)
	return jsonOf(map[string]any{"counters": header["counters"], "withheld": header["withheld"], "same": same, "other": other})
}

// recordsOf returns an export's records by their table, key and content.
func recordsOf(file []byte) (header map[string]any, records map[string]map[string]any) {
	records = map[string]map[string]any{}
	for line := range bytes.Lines(file) {
		switch object, _ := decodeAnswer(string(line)).(map[string]any); {
		case object["format"] != nil:
			header = object
		case object["table"] != nil:
			object["key"] = format1Key(object)
			records[jsonOf([]any{object["table"], object["key"], object})] = object
		}
	}
	return header, records
}

// format1Key returns the key that an exported record had in format 1, which for four tables was not its id.
func format1Key(record map[string]any) any {
	value, _ := record["value"].(map[string]any)
	id, _ := value["id"].(string)
	number, _ := strconv.Atoi(id[strings.IndexByte(id, '_')+1:])
	if record["key"] != id {
		return record["key"]
	}
	switch record["table"] {
	case "lock", "run":
		return fmt.Sprintf("%016x", number)
	case "proposal":
		return fmt.Sprintf("%020d", number)
	case "signal":
		inbox := "signal.all"
		session, inSession := value["session_id"].(string)
		if to, addressed := value["to"].(string); addressed {
			inbox = "signal.to:" + to
		} else if inSession {
			inbox = "signal.session:" + session
		}
		return fmt.Sprintf("%s/%020d/%s/%s", inbox, number, session, value["type"])
	}
	return id
}

func (f *fixture) importFile(name string) string {
	file := f.read(name)
	open := func(string) (io.Reader, error) { return bytes.NewReader(file), nil }
	post := func(step []byte) ([]byte, error) { return f.post("admin", "import", step) }
	result, err := export.Import(open, post, export.Options{SkipExisting: true})
	if err != nil {
		return "(error) " + err.Error()
	}
	result.Notices = nil
	return jsonOf(result)
}

// remnants says whether someone with a member's keys could read any of a list of texts in its directory.
func (f *fixture) remnants(texts string) string {
	for _, config := range f.configs {
		if files := nodetest.Remnants(f.t, config.DataDir, "", strings.Split(texts, ", ")...); len(files) > 0 {
			f.t.Logf("%s has %s in %v", config.Name, texts, files)
			return "some"
		}
	}
	return "none"
}

// visit answers with the HTTP status of a page of the console.
func (f *fixture) visit(path string) string {
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, f.doors[0].URL()+path, nil)
	succeed(f.t, err)
	response, err := f.http.Transport.RoundTrip(request)
	succeed(f.t, err)
	defer response.Body.Close()
	return response.Status
}
