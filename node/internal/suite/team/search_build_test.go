package team_test

import (
	"fmt"
	"iter"
	"sync"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Cards are a source whose build a test can hold up, just after it has read a record.
var (
	cards     = table.New[string]("test.card")
	cardsHeld sync.RWMutex
	cardRead  = make(chan struct{}, 1)
	cardIndex = live.Declare(live.Source{
		All: func(tx *op.Tx) iter.Seq[table.Ref] { return cards.Refs(tx, table.All) },
		Changed: func(effects op.Effects) iter.Seq[table.Ref] {
			return func(yield func(table.Ref) bool) {
				cards.Changed(effects)(func(key string) bool { return yield(cards.Ref(key)) })
			}
		},
		Read: func(tx *op.Tx, ref table.Ref) []search.Document {
			text, found := cards.Get(tx, ref.Key)
			if !cardsHeld.TryRLock() {
				cardRead <- struct{}{}
				cardsHeld.RLock()
			}
			if cardsHeld.RUnlock(); !found {
				return nil
			}
			return []search.Document{{Readers: ref.Readers(tx), Fields: []search.Field{{Text: text, Role: search.Gist}}}}
		},
	})
)

type cardInput struct {
	Text  string `json:"text"`
	Count int    `json:"count,omitempty"`
}

type cardCount struct {
	Count int `json:"count"`
}

func init() {
	spec := func(name string) op.Spec { return op.Spec{Name: name, Tier: tiers.Observer} }
	count := func(tx *op.Tx, in cardInput) (out cardCount, _ error) {
		for range cardIndex.Search(tx, search.Query{Text: in.Text, Limit: 10}) {
			out.Count++
		}
		return out, nil
	}
	put := func(tx *op.Tx, in cardInput) (cardCount, error) {
		for i := range in.Count {
			cards.Put(tx, fmt.Sprintf("%04d", i), in.Text)
		}
		return cardCount{len(cardIndex.Twins(tx, search.Document{Fields: []search.Field{{Text: in.Text, Role: search.Gist}}}))}, nil
	}
	catalog.Extra = append(catalog.Extra, op.Feature{Rows: []*op.Row{
		op.Write(spec("card.put"), put), op.Read(spec("card.count"), count), op.Write(spec("card.decide"), count),
	}})
}

func TestOnlySearchesWaitForTheIndex(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "card.put", `{"text":"old","count":1000}`)
	m.Want(m.Admin, "card.count", `{"text":"old"}`, `{"count":1000}`)

	cardsHeld.Lock()
	release := sync.OnceFunc(cardsHeld.Unlock)
	defer release()
	m.Restart()
	<-cardRead
	// The build has read the first card as it was. This write asks for twins too.
	m.Do(m.Admin, "card.put", `{"text":"new","count":3}`)
	var waiting sync.WaitGroup
	for _, operation := range []string{"card.count", "card.decide"} {
		m.Blocks(func() {
			waiting.Go(func() {
				if got, err := m.Try(m.Admin, operation, `{"text":"old"}`); got["count"] != 997.0 {
					t.Errorf("%s gave %v, %v", operation, got, err)
				}
			})
		})
	}
	m.Do(m.Admin, "memory.stash", `{"key":"k","value":1}`)
	release()
	waiting.Wait()
	m.Want(m.Admin, "card.count", `{"text":"new"}`, `{"count":3}`)
}
