package custody_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestTheKeyFileIsReplacedWhileTheMemberRuns(t *testing.T) {
	t.Parallel()
	key := filepath.Join(t.TempDir(), "key")
	m := nodetest.Start(t, func(c *node.Config) { c.KeyFile = key })
	must(t, dial(t, m).Set(t.Context(), "kept", kept, 0).Err())
	wantKey := func(want string) {
		t.Helper()
		m.Restart()
		wantValue(t, m, "kept", kept)
		if left, _ := filepath.Glob(key + "?*"); left != nil || string(readFile(t, key)) != want {
			t.Fatalf("the key file holds %q, beside %q; want %q", readFile(t, key), left, want)
		}
	}
	first := readFile(t, key)
	m.WantError(m.Admin, "key.rewrap", ``, "precondition", "put one in "+key+".new")
	m.WantError(m.Admin, "key.rewrap", `{"member":"m2","generate":true}`, "precondition", "this is m1")
	writeFile(t, key+".new", "short")
	m.WantError(m.Admin, "key.rewrap", ``, "precondition", "too short")
	m.WantError(m.Admin, "key.rewrap", `{"generate":true}`, "precondition", "already there")
	m.Restart() // a new key that was never taken up does no harm

	supplied := "\ufeff" + strings.Repeat("supplied", 5) + "\r\n"
	writeFile(t, key+".new", supplied)
	m.Want(m.Admin, "key.rewrap", `{"member":"m1"}`, fmt.Sprintf(`{"key_file":%q,"generated":false,"warning":null}`, key))
	m.Do(m.Admin, "key.rotate", ``) // which stores the keyring again, under the new key
	awaitDone(m, `[{"epoch":2}]`)
	wantKey(supplied)

	// A crash before the last step: the keyring is under the new key, which has not got its name yet.
	m.Stop()
	writeFile(t, key, string(first))
	if _, err := node.Start(t.Context(), m.Config); err == nil || !strings.Contains(err.Error(), "wrong key file") {
		t.Fatalf("a start with the old key gave %v", err)
	}
	writeFile(t, key+".new", supplied)
	wantKey(supplied)

	replaced := strings.Repeat("replaced", 5)
	writeFile(t, key, replaced)
	if warnings := fmt.Sprint(m.Do(m.Admin, "key.status", ``)["warnings"]); !strings.Contains(warnings, "does not hold the key in use") {
		t.Errorf("the warnings are %s", warnings)
	}
	m.Do(m.Admin, "key.rewrap", ``)
	m.Want(m.Admin, "key.status", ``, `{"warnings":null}`)
	wantKey(replaced)

	// Through a link, the key stays where the link points.
	m.Config.KeyFile = filepath.Join(m.Config.DataDir, "link")
	must(t, os.Symlink(key, m.Config.KeyFile))
	m.Restart()
	m.Want(m.Admin, "key.rewrap", `{"generate":true}`, `{"member":"m1","generated":true}`)
	if bytes.Equal(readFile(t, key), []byte(replaced)) {
		t.Error("no key was generated")
	}
	wantKey(string(readFile(t, m.Config.KeyFile)))
}
