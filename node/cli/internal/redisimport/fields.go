package redisimport

import (
	"context"
	"fmt"
	"slices"
)

// maxSmallExpiries bounds the fields that expire in a hash that travels with other keys, since each is a command.
const maxSmallExpiries = 32

// fieldExpiries asks the source when the fields in some pages expire. For each page it returns the
// commands that give them those expiries, or else the source's refusal. A page of another type has neither.
//
// It asks about every hash, because servers differ in whether and how INFO tells of such fields.
func (d *database) fieldExpiries(ctx context.Context, keys []*key, pages []words) (commands [][]words, refusals []error, err error) {
	commands, refusals = make([][]words, len(keys)), make([]error, len(keys))
	var asked []int
	var questions []words
	for i, k := range keys {
		if k.kind != hashType || len(pages[i]) == 0 || d.lacksFieldTTLs {
			continue
		}
		question := words{"HPTTL", k.name, "FIELDS", len(pages[i]) / 2}
		for pair := range slices.Chunk(pages[i], 2) {
			question = append(question, pair[0])
		}
		asked, questions = append(asked, i), append(questions, question)
	}
	answers, err := d.source.send(ctx, questions)
	for n, answer := range answers {
		switch i, refused := asked[n], refusal(answer); {
		case refused == nil:
			commands[i] = d.expiring(keys[i], pages[i], list(answer))
		case isUnknownCommand(refused) && !d.hasFieldTTLs:
			d.lacksFieldTTLs = true
		default:
			refusals[i] = fmt.Errorf("the source refused HPTTL, so it cannot say which fields expire: %w", refused)
		}
	}
	return commands, refusals, err
}

// expiring returns the commands for one page. They add a spare field, which does not expire and
// goes when the key is published, so that the temporary name cannot vanish with its last field.
func (d *database) expiring(k *key, page words, ttls []any) (commands []words) {
	for i, ttl := range ttls[:min(len(ttls), len(page)/2)] {
		if number(ttl) != noTTL {
			commands = append(commands, words{"HPEXPIRE", k.temporary, max(number(ttl), 0), "FIELDS", 1, page[2*i]})
		}
	}
	if commands == nil {
		return nil
	}
	k.hasSpareField = true
	return slices.Insert(commands, 0, words{"HSET", k.temporary, d.suffix, ""})
}
