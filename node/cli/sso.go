package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/op"
)

const ssoPatience = 10 * time.Minute

// ssoLogin is a single sign-on that waits for the person.
type ssoLogin struct {
	node     *target
	attempt  op.SSOAttempt
	listener net.Listener // for the browser; nil if the code is to be pasted
}

// startSSO asks the node where the person signs in. With a browser, the code can come back by loopback.
func startSSO(node *target, withBrowser bool) (_ *ssoLogin, err error) {
	if err := node.checkPrivate(); err != nil {
		return nil, err
	}
	s, port := &ssoLogin{node: node}, 0
	if withBrowser {
		if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, err
		}
		port = s.listener.Addr().(*net.TCPAddr).Port
	}
	err = node.Call(context.Background(), "sso.start", map[string]int{"port": port}, &s.attempt)
	if address := s.attempt.URL; err == nil && !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		err = fmt.Errorf("%s did not answer with a link; check the URL", node.answering())
	}
	if err != nil && s.listener != nil {
		_ = s.listener.Close() // nothing has connected
	}
	return s, err
}

// token waits for the issuer's code, and has the node exchange it.
func (s *ssoLogin) token() (string, error) {
	ctx, stop := untilSignal()
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, ssoPatience)
	defer cancel()

	codes := make(chan string, 2)
	fmt.Fprintf(os.Stderr, "Sign in at this address, in a browser on any computer:\n\n%s\n\n", render.Safe(s.attempt.URL))
	if s.listener != nil {
		defer s.listen(codes)()
		if err := openBrowser(s.attempt.URL); err != nil {
			notify("No browser opened (%v).", err)
		}
	}
	code, err := awaitCode(ctx, codes)
	if err != nil {
		return "", err
	}
	var result struct{ Token string }
	err = s.node.Call(context.Background(), "sso.finish", op.SSOAnswer{SSOAttempt: s.attempt, Code: code}, &result)
	if refusal, ok := errors.AsType[*op.Error](err); ok {
		refusal.Message = strings.TrimSuffix(refusal.Message, noTokenAdvice)
	}
	return result.Token, err
}

// listen takes the code from the browser, until stop is called.
func (s *ssoLogin) listen(codes chan<- string) (stop func()) {
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("state") != s.attempt.State {
			http.Error(w, "This is not the sign-in that the terminal waits for.", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "You can close this page. Your terminal says whether you are signed in.\n")
		select {
		case codes <- r.FormValue("code"):
		default:
		}
	})}
	go func() { _ = server.Serve(s.listener) }() // it ends with stop
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // the browser gets its page first, if it is quick
	}
}

// awaitCode returns the first code that the browser hands over or the person pastes.
func awaitCode(ctx context.Context, codes chan string) (string, error) {
	const prompt = "If the page shows a code, paste it here (it stays hidden): "
	read := func() (string, error) {
		return bufio.NewReader(io.LimitReader(os.Stdin, maxSmallFileBytes)).ReadString('\n')
	}
	if isTerminal(os.Stdin) {
		// Some issuers' codes are longer than the line that a terminal collects by itself.
		state, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), state) }() // there is no other way to try
		read = func() (string, error) {
			return term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{os.Stdin, io.Discard}, "").ReadLine()
		}
	}
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprint(os.Stderr, "\r\n")
	go func() {
		line, _ := read() // Ctrl-C, or the end of the input, reads as no code
		codes <- strings.TrimSpace(line)
	}()
	select {
	case code := <-codes:
		if code != "" {
			return code, nil
		}
	case <-ctx.Done():
	}
	return "", errors.New("no code came from the issuer; nothing was saved")
}
