package doors_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"9fans.net/go/plan9"
	"9fans.net/go/plan9/client"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func startNineP(t *testing.T) (m *nodetest.Member, runner string) {
	m = nodetest.Start(t, func(c *node.Config) { c.NinePAddr = "127.0.0.1:0" })
	runner = m.Do(m.Admin, "identity.add", `{"name":"gpu","runner":true}`)["token"].(string)
	m.Do(runner, "runner.offer", `{"runner":"r","backends":["b"]}`)
	return m, runner
}

func answerTurn(m *nodetest.Member, runner, text string) {
	claim := m.Do(runner, "turn.claim", `{"backends":["b"]}`)
	id := claim["turn"].(map[string]any)["agent"].(map[string]any)["id"]
	m.Do(runner, "turn.record", fmt.Sprintf(`{"agent":%q,"fence":%v,"seq":1,"message":{"role":"assistant","content":%q}}`, id, claim["fence"], text))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func attach(t *testing.T, m *nodetest.Member, token string) (*client.Fsys, error) {
	conn := must(client.Dial("tcp", m.NinePAddr()))
	t.Cleanup(func() { _ = conn.Close() })
	return conn.Attach(nil, "glenda", token)
}

func writeNineP(fsys *client.Fsys, path, text string) error {
	f, err := fsys.Open(path, plan9.OWRITE|plan9.OTRUNC)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(f, text); err != nil {
		return err
	}
	return f.Close()
}

func wantFile(t *testing.T, f *client.Fid, text string) {
	t.Helper()
	if got := string(must(io.ReadAll(f))); got != text {
		t.Errorf("read %.200q, want %.200q", got, text)
	}
}

func wantNinePError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func TestAnIndependentClientDrivesAnAgent(t *testing.T) {
	t.Parallel()
	m, runner := startNineP(t)
	ada := m.Agent("ada", "contributor")
	fsys := must(attach(t, m, ada))
	read := func(path string) *client.Fid { return must(fsys.Open(path, plan9.OREAD)) }
	for _, made := range [][2]string{{"session/new", "s"}, {"session/s/agent/new", "a"}} {
		f := must(fsys.Open(made[0], plan9.ORDWR))
		must(io.WriteString(f, "name="+made[1]))
		wantFile(t, f, made[1]+"\n")
	}
	long := strings.Repeat("long ", 60_000) // more than one message
	if err := writeNineP(fsys, "session/s/agent/a/prompt", long); err != nil {
		t.Fatal(err)
	}
	wantFile(t, read("session/s/state"), "queued\n")
	chat := read("session/s/agent/../chat")
	var rename plan9.Dir
	rename.Null()
	rename.Name = "renamed"
	if err := fsys.Wstat("session/s", &rename); err != nil {
		t.Fatal(err)
	}
	answerTurn(m, runner, "done")
	wantFile(t, chat, "user: "+long+"\nassistant: done\n")
	// The agent finished between the two reads, which are on different connections.
	wantFile(t, must(must(attach(t, m, ada)).Open("session/renamed/statewait", plan9.OREAD)), "idle\n")

	var names []string
	for _, d := range must(read("session").Dirreadall()) {
		names = append(names, fmt.Sprint(d.Name, " ", d.Mode&plan9.DMDIR != 0))
	}
	if got := strings.Join(names, ", "); got != "idx false, new false, renamed true" {
		t.Errorf("session holds %s", got)
	}
	doc := must(fsys.Create("doc/plan.md", plan9.OWRITE, 0o600))
	must(io.WriteString(doc, "# Plan\n"))
	if err := doc.Close(); err != nil || must(fsys.Stat("doc/plan.md")).Length != 7 {
		t.Errorf("the document was not saved: %v", err)
	}
	m.WantTrail(`{"op":"doc.write","outcome":"ok"}`, `[{"actor":"ada","door":"files"}]`)

	wantNinePError(t, writeNineP(fsys, "session/renamed/ctl", "dance\n"), "rn NAME")
	wantNinePError(t, writeNineP(must(attach(t, m, m.Agent("bob", "validator"))), "session/renamed/prompt", "obey"), "denied: ")
	_, err := attach(t, m, "fm_wrong")
	wantNinePError(t, err, "unauthenticated: ")
	_, err = attach(t, m, "")
	wantNinePError(t, err, "unauthenticated: ")
	m.Do(m.Admin, "identity.rotate", `{"name":"ada"}`)
	wantNinePError(t, writeNineP(fsys, "session/renamed/prompt", "late"), "unauthenticated: ")
}

// Linux's client finds an error's number by its whole text.
func TestLinuxIsGivenErrorsThatItKnows(t *testing.T) {
	t.Parallel()
	m, _ := startNineP(t)
	m.Do(m.Admin, "agent.spawn", `{"name":"s","text":"go"}`)
	want := func(err error, text string) {
		t.Helper()
		if fmt.Sprint(err) != text {
			t.Errorf("got %v, want %s", err, text)
		}
	}
	asLinux := func(token string) (*client.Fsys, error) { // when it is mounted with version=9p2000
		conn := must(client.Dial("tcp", m.NinePAddr()))
		t.Cleanup(func() { _ = conn.Close() })
		return conn.Attach(nil, "nobody", token)
	}
	_, err := asLinux("fm_wrong")
	want(err, "Permission denied")
	want(writeNineP(must(asLinux(m.Agent("bob", "validator"))), "session/s/prompt", "obey"), "Permission denied")
	fsys := must(asLinux(m.Admin))
	want(writeNineP(fsys, "session/s/ctl", "dance\n"), "Invalid argument")
	want(writeNineP(fsys, "session", ""), "Is a directory")
	want(writeNineP(fsys, "missing", ""), "file does not exist")
	want(writeNineP(fsys, "session/new", "name=s\n"), "File exists")

	w := dialNineP(t, m) // which offers 9P2000.L, as Linux does by default
	w.send(plan9.Fcall{Type: plan9.Tattach, Fid: 1, Afid: plan9.NOFID, Uname: "fm_wrong"})
	want(errors.New(must(plan9.ReadFcall(w)).Ename), "Permission denied")
}

// ninePWire speaks the protocol by hand, for what the library's client cannot send.
type ninePWire struct {
	net.Conn
	t *testing.T
}

func dialNineP(t *testing.T, m *nodetest.Member) ninePWire {
	w := ninePWire{must(net.Dial("tcp", m.NinePAddr())), t}
	t.Cleanup(func() { _ = w.Close() })
	_ = w.SetDeadline(time.Now().Add(time.Minute))
	w.ask(plan9.Fcall{Type: plan9.Tversion, Tag: plan9.NOTAG, Version: "9P2000.L", Msize: 8192}, plan9.Rversion)
	w.ask(plan9.Fcall{Type: plan9.Tattach, Afid: plan9.NOFID, Uname: m.Admin}, plan9.Rattach)
	return w
}

func (w ninePWire) send(t plan9.Fcall) { must(w.Write(must(t.Bytes()))) }

func (w ninePWire) ask(t plan9.Fcall, wantType uint8) {
	w.t.Helper()
	w.send(t)
	if r := must(plan9.ReadFcall(w)); r.Type != wantType || r.Tag != t.Tag {
		w.t.Fatalf("%v was answered with %v", &t, r)
	}
}

func (w ninePWire) open(fid uint32, path string, mode uint8) {
	w.ask(plan9.Fcall{Type: plan9.Twalk, Newfid: fid, Wname: strings.Split(path, "/")}, plan9.Rwalk)
	w.ask(plan9.Fcall{Type: plan9.Topen, Fid: fid, Mode: mode}, plan9.Ropen)
}

func TestFlushEndsABlockedReadAndALostClientSubmitsNothing(t *testing.T) {
	t.Parallel()
	m, _ := startNineP(t)
	m.Do(m.Admin, "session.create", `{"name":"s"}`)
	m.Do(m.Admin, "agent.create", `{"session":"s"}`)
	w := dialNineP(t, m)
	w.open(1, "session/s/statewait", plan9.OREAD)
	w.send(plan9.Fcall{Type: plan9.Tread, Tag: 7, Fid: 1, Count: 100})
	w.ask(plan9.Fcall{Type: plan9.Tstat, Tag: 7}, plan9.Rerror) // the tag is in use
	w.ask(plan9.Fcall{Type: plan9.Tstat, Tag: 8}, plan9.Rstat)
	w.ask(plan9.Fcall{Type: plan9.Tflush, Tag: 8, Oldtag: 7}, plan9.Rflush)
	w.ask(plan9.Fcall{Type: plan9.Tstat, Tag: 7}, plan9.Rstat)

	w.open(2, "session/s/prompt", plan9.OWRITE)
	w.ask(plan9.Fcall{Type: plan9.Twrite, Fid: 2, Data: []byte("half a pro")}, plan9.Rwrite)
	must(w.Write([]byte{0xff, 0xff, 0xff, 0x7f})) // a length past what was agreed
	if _, err := plan9.ReadFcall(w); !errors.Is(err, io.EOF) {
		t.Errorf("the connection went on: %v", err)
	}

	w = dialNineP(t, m)
	w.open(2, "session/s/prompt", plan9.OWRITE)
	for i := range 10 { // with no wait between them
		w.send(plan9.Fcall{Type: plan9.Twrite, Tag: uint16(i), Fid: 2, Offset: uint64(i), Data: fmt.Append(nil, i)})
	}
	w.send(plan9.Fcall{Type: plan9.Tclunk, Tag: 10, Fid: 2})
	for range 11 {
		must(plan9.ReadFcall(w))
	}
	m.Want(m.Admin, "agent.chat", `{"session":"s"}`, `{"text":"user: 0123456789\n"}`)
	m.Want(m.Admin, "agent.show", `{"session":"s"}`, `{"queued":0}`)
}

func TestOpenDirectoriesAreBoundedAndReadInWholeEntries(t *testing.T) {
	t.Parallel()
	m, _ := startNineP(t)
	fsys := must(attach(t, m, m.Admin))
	root, entries := must(fsys.Open("/", plan9.OREAD)), 0
	for part := make([]byte, 100); ; entries++ {
		n, _ := root.Read(part)
		if n == 0 {
			break
		}
		must(plan9.UnmarshalDir(part[:n]))
	}
	if entries != 4 {
		t.Errorf("the root has %d entries", entries)
	}
	for range 4095 {
		must(fsys.Open("/", plan9.OREAD))
	}
	_, err := fsys.Open("/", plan9.OREAD)
	wantNinePError(t, err, "4096 files are open")
}
