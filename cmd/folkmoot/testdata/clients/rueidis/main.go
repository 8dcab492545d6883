// This program reads through rueidis's client-side cache on the first member, while the others take the writes.
// It is a module of its own, so that the server's does not depend on rueidis.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"
)

var ctx = context.Background()

func main() {
	members := strings.Split(os.Getenv("MEMBERS"), ",")
	writers := []rueidis.Client{connect(members[1], nil), connect(members[2], nil)}
	for _, options := range [][]string{nil, {"OPTOUT", "NOLOOP"}, {"PREFIX", "go:", "BCAST"}} { // nil is OPTIN
		follow(connect(members[0], options), writers)
	}
	fmt.Println("ok")
}

func connect(address string, tracking []string) rueidis.Client {
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{address}, Password: os.Getenv("TOKEN"), ClientTrackingOptions: tracking,
	})
	check(err)
	return client
}

func follow(cached rueidis.Client, writers []rueidis.Client) {
	defer cached.Close()
	read := func() rueidis.RedisResult {
		return cached.DoCache(ctx, cached.B().Get().Key("go:a").Cache(), time.Hour)
	}
	for n := range 10 {
		w, value := writers[n%2], strconv.Itoa(n)
		check(w.Do(ctx, w.B().Mset().KeyValue().KeyValue("go:a", value).KeyValue("go:b", value).Build()).Error())
		until(value+" is cached", func() bool {
			result := read()
			got, _ := result.ToString()
			return got == value && result.IsCacheHit()
		})
		until(value+" is read among several", func() bool {
			results, err := rueidis.MGetCache(cached, ctx, time.Hour, []string{"go:a", "go:b"})
			check(err)
			result := results["go:b"]
			got, _ := result.ToString()
			return got == value
		})
	}
	check(writers[0].Do(ctx, writers[0].B().Del().Key("go:a").Build()).Error())
	until("the key is gone", func() bool { return rueidis.IsRedisNil(read().Error()) })
}

func until(what string, holds func() bool) {
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			log.Fatal("it never came to be that ", what)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
