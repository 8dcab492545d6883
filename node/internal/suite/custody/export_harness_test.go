package custody_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/redistest"
)

// site is a member, with the tokens of its identities.
type site struct {
	*nodetest.Member
	t      *testing.T
	tokens map[string]string
}

func at(t *testing.T, m *nodetest.Member) site {
	return site{m, t, map[string]string{"admin": m.Admin}}
}

func startSite(t *testing.T) site { return at(t, nodetest.Start(t)) }

// beside starts another cluster at the same time of day.
func (s site) beside() site {
	other := startSite(s.t)
	other.Clock.Advance(s.Clock.Elapsed())
	return other
}

func (s site) redis(name string) *redistest.Conn {
	c := redistest.Dial(s.t, s.RedisAddr())
	c.Check("AUTH "+s.tokens[name], "OK")
	return c
}

func (s site) open(token, name string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL()+"/v1/"+name, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct {
		Error struct{ Kind, Message string }
	}
	if err := json.NewDecoder(response.Body).Decode(&refusal); err != nil {
		return nil, err
	}
	return nil, &op.Error{Kind: op.Kind(refusal.Error.Kind), Message: refusal.Error.Message}
}

func (s site) post(token, name string, body []byte) ([]byte, error) {
	answer, err := s.open(token, name, body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

func (s site) export(request string) string {
	s.t.Helper()
	file, err := s.post(s.Admin, "export", []byte(request))
	if err != nil {
		s.t.Fatalf("export %s: %v", request, err)
	}
	return string(file)
}

func (s site) step(body []byte) ([]byte, error) { return s.post(s.Admin, "import", body) }

func send(file string, post export.Post, o export.Options) (export.Result, error) {
	return export.Import(func(string) (io.Reader, error) { return strings.NewReader(file), nil }, post, o)
}

func (s site) load(file string, o export.Options) export.Result {
	s.t.Helper()
	r, err := send(file, s.step, o)
	if err != nil {
		s.t.Fatalf("import: %v", err)
	}
	if r.Imported+r.Present+r.InUse+r.Expired+r.Orphaned != r.Records {
		s.t.Errorf("not every record is accounted for: %+v", r)
	}
	return r
}

func (s site) refuses(file string, o export.Options, kind op.Kind, words ...string) {
	s.t.Helper()
	_, err := send(file, s.step, o)
	wantError(s.t, err, kind, words...)
}

func wantError(t *testing.T, err error, kind op.Kind, words ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*op.Error](err)
	if !ok || refusal.Kind != kind {
		t.Fatalf("got %v, want %s: %q", err, kind, words)
	}
	wantText(t, refusal.Message, words, nil)
}

func wantText(t *testing.T, text string, has, lacks []string) {
	t.Helper()
	for _, word := range has {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in %.600s", word, text)
		}
	}
	for _, word := range lacks {
		if i := strings.Index(text, word); i >= 0 {
			t.Errorf("%q is in …%.300s", word, text[max(i-150, 0):])
		}
	}
}

func survey(t *testing.T, file string) lines.Survey {
	t.Helper()
	s, err := lines.Verify(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// records returns an export without its header and trailer.
func records(file string) []string {
	all := strings.SplitAfter(file, "\n")
	return all[1 : len(all)-2]
}

// resealed is what the manual says to do after an edit that is meant.
func resealed(file, old, replacement string) string {
	all := strings.SplitAfter(strings.Replace(file, old, replacement, 1), "\n")
	body := strings.Join(all[:len(all)-2], "")
	return fmt.Sprintf("%s{\"records\":%d,\"sha256\":\"%x\"}\n", body, len(all)-3, sha256.Sum256([]byte(body)))
}

// furnished returns a cluster with data of every feature.
func furnished(t *testing.T) site {
	s := startSite(t)
	p := s.Player()
	p.Tokens, p.Vars["CONTRACT"] = s.tokens, string(op.Encode(contracts.Template))
	const demo = "../../../cli/internal/demo/"
	for _, script := range []string{demo + "furnish_past.txt", "testdata/before.txt", demo + "furnish_present.txt", "testdata/after.txt"} {
		p.Play(script)
	}
	r := s.redis("test_agent")
	for _, command := range []string{
		`SET own:text "héllo" EX 3600`, `SET "bin\xff" "\x00\xfe"`, `SET empty ""`, `RPUSH list a "" c`, `LINSERT list BEFORE c b`, `SADD set x "\xff"`,
		`HSET hash f v "" "\x01"`, `PEXPIRE hash 90500`, `ZADD zset 0.1 a -inf b inf c 1e300 d`, `PFADD hll a b`, `GEOADD geo 13.36 38.11 here`,
		`XADD stream 1-1 f v`, `XADD stream 2-1 f "\xff" g ""`, `XADD stream 3-1 f v`, `XDEL stream 3-1`, `XGROUP CREATE stream old 0`, `XGROUP CREATE stream g 0`,
		`XREADGROUP GROUP g reader COUNT 1 STREAMS stream >`, `XGROUP CREATECONSUMER stream g idle`, `XGROUP DESTROY stream old`, `XGROUP CREATE bare g $ MKSTREAM`,
		`SET empathy:staged:p1 '{"agent_id":"a","pattern_type":"t","name":"Mirrored","description":"d","confidence":0.5}'`,
		`JSON.SET json $ '{"z":"<é>","a":[1798883607812759301,1.0,null]}'`, `JSON.SET long $ [` + strings.Repeat("1234567,", 5000) + `0]`,
		`SCRIPT LOAD "return 7"`, `FUNCTION LOAD "#!lua name=lib\nredis.register_function('Seven', function() return 7 end)"`,
		`FT.CREATE index PREFIX 1 hash SCHEMA g TEXT`, `FT.ALTER index SCHEMA ADD f TAG`, `FT.ALIASADD alias index`,
		`SELECT 3`, `SET own:text three`,
	} {
		if got := r.Do(command); strings.HasPrefix(got, "(error)") {
			t.Fatalf("%s: %s", command, got)
		}
	}
	return s
}

// issue gives an imported identity a token.
func (s site) issue(name string) string {
	s.tokens[name] = s.Do(s.Admin, "identity.rotate", fmt.Sprintf(`{"name":%q}`, name))["token"].(string)
	return s.tokens[name]
}
