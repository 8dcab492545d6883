package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"time"

	"github.com/spf13/pflag"
)

// linkPath admits nothing that could take the link to another host, or act on a terminal.
var linkPath = regexp.MustCompile(`^/[\w/?=.~-]*$`)

func (p *program) consoleCommand() command {
	return command{
		name: "console", noArgs: true, summary: "Open the console in your browser, signed in.", calls: true,
		details: "It prints a link that works once, within two minutes. Away from a terminal it opens nothing.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			noOpen := flags.Bool("no-open", false, "only print the link")
			return func([]string) error {
				return p.console(!*noOpen && isTerminal(os.Stdin) && isTerminal(os.Stdout))
			}
		},
	}
}

func (p *program) console(open bool) error {
	if field := p.globals.field; field != "" && field != "url" {
		return usagef("console prints only the field url; leave out --field")
	}
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	result, err := node.call("console.link", nil)
	if err != nil {
		return err
	}
	var link struct {
		Path      string `json:"path"`
		ExpiresAt string `json:"expires_at"`
	}
	if json.Unmarshal(result, &link) != nil || !linkPath.MatchString(link.Path) {
		return fmt.Errorf("%s did not answer with a link; check the URL", node.answering())
	}
	address := node.answering() + link.Path
	if p.globals.json {
		return p.printOwn(map[string]string{"url": address, "expires_at": link.ExpiresAt})
	}
	if err := printf("%s\n", address); err != nil || !open {
		return err
	}
	if err := openBrowser(address); err != nil {
		notify("No browser opened (%v). Open the link yourself within two minutes.", err)
	}
	return nil
}

// openBrowser waits only long enough to see a failure, since an opener may last as long as the browser.
func openBrowser(address string) error {
	words := []string{"xdg-open", address}
	switch runtime.GOOS {
	case "darwin":
		words = []string{"open", address}
	case "windows":
		words = []string{"rundll32", "url.dll,FileProtocolHandler", address}
	}
	opener := exec.Command(words[0], words[1:]...)
	opener.Env = append(os.Environ(), "FOLKMOOT_TOKEN=")
	ended := make(chan error, 1)
	go func() { ended <- opener.Run() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(2 * time.Second):
		return nil
	}
}
