package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// setup is a way to run a server that speaks Redis's protocol.
type setup struct {
	name  string
	start func(ctx context.Context, s settings, flags []string) (*server, error)
	flags []string
}

var (
	bolt         = &setup{"bolt", startMember, nil}
	wal          = &setup{"wal", startMember, []string{"--log-store", "wal"}}
	boltTrio     = &setup{"three members, bolt", startTrio, nil}
	walTrio      = &setup{"three members, wal", startTrio, wal.flags}
	tinyCache    = &setup{"--cache-size 64KiB", startMember, []string{"--cache-size", "64KiB"}}
	hipaa        = &setup{"--profile hipaa", startSafeguarded, []string{"--profile", "hipaa"}}
	durableRedis = &setup{"Redis, fsync always", startRedis, []string{"--appendonly", "yes", "--appendfsync", "always"}}
	redisTrio    = &setup{"Redis, two replicas, WAITAOF", startRedisTrio, durableRedis.flags}
	memoryRedis  = &setup{"Redis in memory", startRedis, []string{"--appendonly", "no"}}
)

// server is a running setup. It ends with its scenario.
type server struct {
	name, addr    string
	keys          int // that a load chooses among
	client        *redis.Client
	member        *process.Member // nil unless it is Folkmoot, without TLS
	caFile, token string          // empty without TLS
	tls           *tls.Config
}

func (u *setup) empty(ctx context.Context, s settings) (sv *server, err error) {
	if s.dir, err = os.MkdirTemp(s.dir, ""); err != nil {
		return nil, err
	}
	if sv, err = u.start(ctx, s, u.flags); err != nil {
		return nil, fmt.Errorf("start %s: %w", u.name, err)
	}
	sv.name, sv.keys = u.name, s.keys
	sv.client = redis.NewClient(&redis.Options{
		Addr: sv.addr, Password: sv.token, TLSConfig: sv.tls, PoolSize: manyClients, MaxRetries: -1, ReadTimeout: process.Patience,
	})
	s.atEnd(func() { _ = sv.client.Close() })
	return sv, nil
}

// loaded has every key that redis-benchmark may ask for, so that no GET is a miss and no SET grows the store.
func (u *setup) loaded(ctx context.Context, s settings) (*server, error) {
	sv, err := u.empty(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := preload(ctx, sv.client, s.keys, valueBytes); err != nil {
		return nil, fmt.Errorf("load %s: %w", u.name, err)
	}
	return sv, nil
}

func startMember(ctx context.Context, s settings, flags []string) (*server, error) {
	m, err := process.StartMember(ctx, s.program, s.dir, "m", flags...)
	if err != nil {
		return nil, err
	}
	s.atEnd(func() { m.Kill() }) // whichever process it has by then
	return &server{addr: m.RedisAddr, member: m}, nil
}

// startTrio gives the leader of three members.
func startTrio(ctx context.Context, s settings, flags []string) (*server, error) {
	cluster, err := process.StartCluster(ctx, s.program, s.dir, 3, flags...)
	if err != nil {
		return nil, err
	}
	s.atEnd(cluster.Kill)
	leader, _, err := cluster.Settle(ctx)
	if err != nil {
		return nil, err
	}
	return &server{addr: leader.RedisAddr, member: leader}, nil
}

// startSafeguarded gives a member TLS and a key file outside its directory, and calls it with a token.
func startSafeguarded(ctx context.Context, s settings, flags []string) (*server, error) {
	m, err := process.NewMember(s.program, s.dir, "m")
	if err == nil {
		err = m.Launch(append([]string{"--tls-name", "localhost", "--key-file", filepath.Join(s.dir, "key")}, flags...)...)
	}
	if err != nil {
		return nil, err
	}
	s.atEnd(m.Kill)
	sv := &server{addr: m.RedisAddr, caFile: filepath.Join(m.DataDir(), "ca.pem"), tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	return sv, m.Until(ctx, func(ctx context.Context) error {
		token, _ := os.ReadFile(filepath.Join(m.DataDir(), "admin.token"))
		authority, _ := os.ReadFile(sv.caFile)
		if sv.token = strings.TrimSpace(string(token)); sv.token == "" || !sv.tls.RootCAs.AppendCertsFromPEM(authority) {
			return errors.New("it has yet to write admin.token and ca.pem")
		}
		if err := listening(ctx, sv.addr); err != nil {
			return err
		}
		client := redis.NewClient(&redis.Options{Addr: sv.addr, Password: sv.token, TLSConfig: sv.tls})
		defer client.Close()
		return client.DBSize(ctx).Err()
	})
}

func startRedis(ctx context.Context, s settings, flags []string) (*server, error) {
	addr, err := process.FreeAddr()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addr)
	p, err := process.Start(filepath.Join(s.dir, "redis.log"), "redis-server",
		append([]string{"--bind", host, "--port", port, "--dir", s.dir, "--save", ""}, flags...)...)
	if err != nil {
		return nil, err
	}
	s.atEnd(func() { _ = p.Stop() }) // Kill could orphan a child that rewrites the log
	return &server{addr: addr}, p.Until(ctx, func(ctx context.Context) error { return listening(ctx, addr) })
}

const redisReplicas = 2

// startRedisTrio gives a primary, once each of its replicas has synced a write.
func startRedisTrio(ctx context.Context, s settings, flags []string) (*server, error) {
	primary, err := startRedis(ctx, s, append([]string{"--repl-diskless-sync-delay", "0"}, flags...))
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(primary.addr)
	for range redisReplicas {
		replica := &setup{"a replica", startRedis, append([]string{"--replicaof", host, port}, flags...)}
		if _, err := replica.empty(ctx, s); err != nil {
			return nil, err
		}
	}
	client := process.RedisClient(primary.addr, "")
	defer client.Close()
	pipeline := client.Pipeline()
	pipeline.Set(ctx, key(0), "", 0)
	pipeline.Do(ctx, "WAITAOF", 1, redisReplicas, 0)
	_, err = pipeline.Exec(ctx)
	return primary, err
}

func listening(ctx context.Context, addr string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	return conn.Close()
}
