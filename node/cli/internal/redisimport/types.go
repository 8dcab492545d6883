package redisimport

import (
	"slices"
	"strconv"
)

const (
	stringType = "string"
	hashType   = "hash"
	streamType = "stream"
	jsonType   = "ReJSON-RL"

	firstPage = "0"
	noMore    = "0"
)

// shape is how a type is measured, read and written.
type shape struct {
	length, read, write string
	width               int  // the words of an element
	byRank              bool // or else by cursor
}

var shapes = map[string]shape{
	stringType: {length: "STRLEN", read: "GET"},
	streamType: {length: "XLEN"},
	jsonType:   {length: "EXISTS", read: "JSON.GET", write: "JSON.SET", width: 2}, // its one element is a path and the document
	"list":     {length: "LLEN", read: "LRANGE", write: "RPUSH", width: 1, byRank: true},
	"zset":     {length: "ZCARD", read: "ZRANGE", write: "ZADD", width: 2, byRank: true},
	"set":      {length: "SCARD", read: "SSCAN", write: "SADD", width: 1},
	hashType:   {length: "HLEN", read: "HSCAN", write: "HSET", width: 2},
}

// page is a place in a key that is not a stream.
type page struct {
	*key
	cursor string
	count  int
}

func (p page) request() words {
	s := shapes[p.kind]
	switch first, _ := strconv.Atoi(p.cursor); {
	case p.kind == stringType || p.kind == jsonType:
		return words{s.read, p.name}
	case !s.byRank:
		return words{s.read, p.name, p.cursor, "COUNT", p.count}
	case s.width == 2:
		return words{s.read, p.name, first, first + p.count - 1, "WITHSCORES"}
	default:
		return words{s.read, p.name, first, first + p.count - 1}
	}
}

// parse returns the page's elements as they are to be written, and the next page's cursor.
func (p page) parse(answer any) (elements words, next string) {
	s := shapes[p.kind]
	switch {
	case answer == nil:
		return nil, noMore
	case p.kind == stringType:
		return words{answer}, noMore
	case p.kind == jsonType:
		return words{"$", answer}, noMore
	case !s.byRank:
		next, elements = splitScan(answer)
		return elements, next
	}
	elements = list(answer)
	for element := range slices.Chunk(elements, s.width) {
		slices.Reverse(element) // ZADD takes the score first
	}
	if len(elements) < p.count*s.width {
		return elements, noMore
	}
	first, _ := strconv.Atoi(p.cursor)
	return elements, strconv.Itoa(first + p.count)
}

// writes returns the commands that add elements to the key's temporary name, none much past writeBytes.
func (k *key) writes(elements words) (commands []words) {
	s, bytes := shapes[k.kind], writeBytes
	for element := range slices.Chunk(elements, s.width) {
		if bytes >= writeBytes {
			commands, bytes = append(commands, words{s.write, k.temporary}), 0
		}
		last := &commands[len(commands)-1]
		*last, bytes = append(*last, element...), bytes+sizeOf(element)
	}
	return commands
}
