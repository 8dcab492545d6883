//go:build real

package demo

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/op"
)

// TestMain lends the review story to the runbook's test, in packaging/, as the workload of a cluster that is already running.
func TestMain(m *testing.M) {
	hosts := strings.Fields(os.Getenv("DEMO_HOSTS"))
	if len(hosts) == 0 {
		os.Exit(m.Run())
	}
	if err := playElsewhere(context.Background(), hosts); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func playElsewhere(ctx context.Context, hosts []string) error {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(os.Getenv("DEMO_CA"))) {
		return errors.New("DEMO_CA holds no certificate")
	}
	r := &rig{out: &printer{w: os.Stdout}, cluster: cluster{clock: &laggingClock{began: time.Now()}}}
	for _, host := range hosts {
		r.members = append(r.members, remote{host: host})
	}
	r.admin = &actor{name: "the steward", token: os.Getenv("DEMO_TOKEN"), door: op.DoorHTTP, member: r.members[0], tls: &tls.Config{RootCAs: roots}}
	return r.play(ctx, reviewStory(r))
}

type remote struct {
	member // the story needs no more than what follows
	host   string
}

func (r remote) Name() string      { return r.host }
func (r remote) URL() string       { return "https://" + r.host + ":7379" }
func (r remote) RedisAddr() string { return r.host + ":6379" }

// Close asks whoever reads the output to stop the member, and waits for a word in reply.
func (r remote) Close() error {
	fmt.Println("\nSTOP", r.host)
	_, err := fmt.Scanln(new(string))
	return err
}
