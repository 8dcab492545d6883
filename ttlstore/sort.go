package ttlstore

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// sortItem has a few bytes of a slot's name at hand. Comparing the names themselves would take two cache misses each time.
type sortItem struct {
	key  uint64
	slot *slot
}

// sortKeyBytes of a name go into a key. The key's last byte tells a name that ends there from one that goes on with zeros.
const sortKeyBytes = 7

func sortKey(rest string) uint64 {
	var key [sortKeyBytes + 1]byte
	copy(key[:sortKeyBytes], rest)
	key[sortKeyBytes] = byte(min(len(rest), sortKeyBytes+1))
	return binary.BigEndian.Uint64(key[:])
}

// sortByName sorts slots whose names agree in their first so many bytes.
// It sorts them by the first bytes that differ, and then each group that ties by the next. It overwrites spare, which is at least as long.
func sortByName(items, spare []sortItem, agreed int) {
	if len(items) < 2 {
		return
	}
	agreed += sharedBytes(items, agreed)
	for i := range items {
		items[i].key = sortKey(items[i].slot.name()[agreed:])
	}
	sortByKey(items, spare)
	for len(items) > 0 {
		ties := 1
		for ties < len(items) && items[ties].key == items[0].key {
			ties++
		}
		if namesGoOn := byte(items[0].key) > sortKeyBytes; namesGoOn {
			sortByName(items[:ties], spare, agreed+sortKeyBytes)
		}
		items = items[ties:]
	}
}

// sortByKey is a radix sort, from the last byte to the first. It skips each byte in which no keys differ.
func sortByKey(items, spare []sortItem) {
	const leastForRadix = 256
	if len(items) < leastForRadix {
		slices.SortFunc(items, func(a, b sortItem) int { return cmp.Compare(a.key, b.key) })
		return
	}
	var differing uint64
	for _, item := range items {
		differing |= item.key ^ items[0].key
	}
	from, to := items, spare[:len(items)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, item := range from {
			next[byte(item.key>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, item := range from {
			digit := byte(item.key >> shift)
			to[next[digit]] = item
			next[digit]++
		}
		from, to = to, from
	}
	copy(items, from)
}

// sharedBytes counts the bytes after the agreed ones that all the names have in common.
func sharedBytes(items []sortItem, agreed int) int {
	shared := items[0].slot.name()[agreed:]
	for i := 1; i < len(items) && shared != ""; i++ {
		rest := items[i].slot.name()[agreed:]
		if strings.HasPrefix(rest, shared) {
			continue
		}
		same := 0
		for same < len(rest) && rest[same] == shared[same] {
			same++
		}
		shared = shared[:same]
	}
	return len(shared)
}
