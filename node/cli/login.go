package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/op"
	"folkmoot/ttlstore/durable"
)

// login is what `folkmoot login` saves.
type login struct {
	URL    string `json:"url"` // one or more, parted by commas
	Token  string `json:"token"`
	CAFile string `json:"ca_file,omitempty"`
}

func loginPath() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "folkmoot", "login.json"), err
}

// loadLogin returns an empty login if this user can see none, as under a service account.
func loadLogin() (saved login, _ error) {
	path, homeless := loginPath()
	text, err := readText(path, maxSmallFileBytes)
	if _, unopened := errors.AsType[*fs.PathError](err); unopened || homeless != nil {
		return login{}, nil
	}
	if err != nil || json.Unmarshal([]byte(text), &saved) != nil {
		return login{}, fmt.Errorf("the saved login in %s is damaged; run `folkmoot logout`, then log in again", path)
	}
	return saved, nil
}

// save replaces the file whole, with one that only its owner can read.
func (l login) save() (path string, err error) {
	if path, err = loginPath(); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	saved, _ := json.Marshal(l) // strings cannot fail
	return path, durable.WriteFile(path, append(saved, '\n'))
}

func (p *program) loginCommand() command {
	return command{
		name: "login", noArgs: true, summary: "Sign in, or check a token, and save the login with the members' URLs.", calls: true,
		details: "The token comes from --token-file, from a pipe or from FOLKMOOT_TOKEN. Failing those, you sign in\n" +
			"with your browser if the node has single sign-on, and are otherwise asked for a token.\n" +
			"It is used only at a terminal, but any process of your OS user can read the saved file.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			sso := flags.Bool("sso", false, "use single sign-on, whatever token is at hand; --sso=false never uses it")
			noOpen := flags.Bool("no-open", false, "open no browser: print the address, and ask for the code that it leads to")
			return func([]string) error {
				way := loginWay{onlySSO: *sso, noSSO: !*sso && flags.Changed("sso")}
				way.browser = !*noOpen && isTerminal(os.Stdin) && isTerminal(os.Stderr) && os.Getenv("SSH_CONNECTION") == ""
				return p.login(way)
			}
		},
	}
}

// loginWay is how the person wants to log in.
type loginWay struct{ onlySSO, noSSO, browser bool }

func (p *program) login(way loginWay) error {
	node, err := p.globals.locate()
	if err != nil {
		return err
	}
	urls := strings.Join(node.urls, ",")
	token, err := p.globals.tokenToSave(node, way)
	if err != nil {
		return err
	}
	node = node.withToken(token)
	result, err := node.call("whoami", nil)
	if err != nil {
		return err
	}
	var who struct{ Name, Kind, Tier string }
	if err := json.Unmarshal(result, &who); err != nil {
		return err
	}

	saved := login{URL: urls, Token: node.token}
	if node.caFile != "" {
		if saved.CAFile, err = filepath.Abs(node.caFile); err != nil {
			return err
		}
	}
	path, err := saved.save()
	if err != nil {
		return fmt.Errorf("cannot save the login: %w", err)
	}
	if p.globals.json || p.globals.field != "" {
		return p.globals.print(result, layout{})
	}
	return printf("%s\n", render.Safe(fmt.Sprintf("Logged in to %s as %s (%s %s). Saved in %s", urls, who.Name, who.Kind, who.Tier, path)))
}

func (g *globals) tokenToSave(node *target, way loginWay) (string, error) {
	if way.onlySSO {
		begun, err := startSSO(node, way.browser)
		if err != nil {
			return "", err
		}
		return begun.token()
	}
	if g.tokenFile == "" && !isTerminal(os.Stdin) {
		piped, err := readText("-", maxSmallFileBytes)
		if err != nil {
			return "", err
		}
		if strings.TrimSpace(piped) != "" {
			return cleanToken(piped, "standard input")
		}
	}
	if token, err := g.givenToken(); token != "" || err != nil {
		return token, err
	}
	if !isTerminal(os.Stdin) {
		return "", usagef("login needs a token: pipe it in, pass --token-file, or run this at a terminal")
	}
	if !way.noSSO {
		begun, err := startSSO(node, way.browser)
		if err == nil {
			return begun.token()
		}
		if op.KindOf(err) == op.KindUnavailable {
			notify("%v", err)
		}
	}
	return promptForToken(strings.Join(node.urls, ","))
}

// promptForToken reads without echo, and gives the echo back even on Ctrl-C.
func promptForToken(url string) (string, error) {
	ctx, stop := untilSignal()
	defer stop()
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "Token for %s: ", url)
	defer fmt.Fprintln(os.Stderr)

	typed := make(chan []byte, 1)
	go func() {
		line, _ := term.ReadPassword(terminal) // a failure reads as no token
		typed <- line
	}()
	select {
	case line := <-typed:
		return cleanToken(string(line), "the answer")
	case <-ctx.Done():
		return "", errors.Join(errors.New("interrupted; nothing was saved"), term.Restore(terminal, state))
	}
}

func logoutCommand() command {
	return command{
		name: "logout", noArgs: true, summary: "Forget the saved login.",
		details: "A single sign-on ends. Any other token stays valid until `folkmoot identity rotate` replaces it.",
		setUp:   func(*pflag.FlagSet) func([]string) error { return logout },
	}
}

// endSSO calls only the URLs that the login was made with, so plaintext was accepted then.
func (l login) endSSO() error {
	node, err := (&globals{url: l.URL, caFile: l.CAFile, insecurePlaintext: true}).locate()
	if err == nil {
		_, err = node.withToken(l.Token).call("sso.end", nil)
	}
	return err
}

func logout([]string) error {
	path, err := loginPath()
	if err != nil {
		return err
	}
	if saved, err := loadLogin(); err == nil && strings.HasPrefix(saved.Token, op.SSOTokenPrefix) {
		if err := saved.endSSO(); err != nil && op.KindOf(err) != op.KindUnauthenticated {
			notify("The sign-in could not be ended, and lasts until it expires: %v", err)
		}
	}
	switch err := os.Remove(path); {
	case errors.Is(err, fs.ErrNotExist):
		return printf("There is no saved login.\n")
	case err != nil:
		return err
	}
	return printf("Logged out.\n")
}
