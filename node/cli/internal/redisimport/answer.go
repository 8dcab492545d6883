package redisimport

import (
	"errors"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"
)

// refusal returns the server's error if the answer is one, and otherwise nil.
func refusal(answer any) error {
	if err, ok := answer.(redis.Error); ok {
		return err
	}
	return nil
}

// firstRefusal returns EXECABORT only if no other answer gives its cause.
func firstRefusal(answers []any) (aborted error) {
	for _, answer := range answers {
		if err := refusal(answer); hasPrefix(err, "EXECABORT ") {
			aborted = err
		} else if err != nil {
			return err
		}
	}
	return aborted
}

// hasPrefix reports whether err wraps a refusal that starts with one of the prefixes, after any ERR.
func hasPrefix(err error, prefixes ...string) bool {
	refused, _ := errors.AsType[redis.Error](err)
	message := strings.TrimPrefix(string(refused), "ERR ")
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(message, prefix) })
}

// These read answers, and give the zero value for one of another shape.

func text(answer any) string {
	if bulk, ok := answer.([]byte); ok {
		return string(bulk)
	}
	s, _ := answer.(string)
	return s
}

func number(answer any) int64 { n, _ := answer.(int64); return n }

func list(answer any) []any { items, _ := answer.([]any); return items }

func item(answer any, i int) any {
	if items := list(answer); i < len(items) {
		return items[i]
	}
	return nil
}

func fields(answer any) map[string]any {
	byName := map[string]any{}
	for pair := range slices.Chunk(list(answer), 2) {
		byName[text(pair[0])] = item(pair, 1)
	}
	return byName
}

func splitScan(answer any) (cursor string, found []any) {
	return text(item(answer, 0)), list(item(answer, 1))
}

func sizeOf(command words) (bytes int) {
	for _, word := range command {
		content, _ := word.([]byte) // what was read from the source
		name, _ := word.(string)
		bytes += len(content) + len(name) + 16
	}
	return bytes
}
