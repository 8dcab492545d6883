package keyspace

import (
	"cmp"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var flushes = table.Counter("flush")

// Flush empties the database by giving it a new id. Its old keys are swept afterwards.
func (db DB) Flush() error {
	tx := db.tx
	tx.Touch("db", strconv.Itoa(db.number))
	if err := cmp.Or(db.settleAll(), db.allowAll(tiers.DeleteKey)); err != nil || keys.Count(tx, table.Prefix(db.prefix)) == 0 {
		return err
	}
	if err := db.allowLossOfAll(); err != nil {
		return err
	}
	for _, hook := range *hooks.Of(tx.Member()) {
		for k := range db.every(table.Prefix(hook.Prefix)) {
			if err := hook.Run(tx, Change{DB: db.prefix, Key: k.Name(), Deleted: true}); err != nil {
				return err
			}
		}
	}
	droppingKeys.Set(tx, db.prefix, tx.Now())
	db.assign(redisproto.Databases - 1 + flushes.Next(tx))
	return nil
}

// Swap exchanges the keys of two databases.
func (db DB) Swap(other DB) error {
	for _, side := range []DB{db, other} {
		db.tx.Touch("db", strconv.Itoa(side.number))
		if err := side.settleAll(); err != nil {
			return err
		}
		if err := side.allowAll(tiers.WriteKey, tiers.DeleteKey); err != nil {
			return err
		}
	}
	db.assign(other.id)
	other.assign(db.id)
	return nil
}

func (db DB) assign(id uint64) {
	databaseIDs.Put(db.tx, varint(uint64(db.number)), nil, id, op.Never)
	db.tx.EmitToAll(db.topic())
}

var droppingKeys = table.NewStepper("key.drop", func(tx *op.Tx, prefix string) (more bool) {
	budget := droppedPerStep
	for r := range keys.Ascend(tx, table.Prefix(prefix)) {
		if budget <= 0 {
			return true
		}
		if budget -= 1 + len(r.Name)/256; tag(r.Tag).hasElements() {
			budget -= droppedAtOnce / 2
		}
		releaseElements(tx, r, droppedAtOnce)
		keys.Delete(tx, r.Name)
	}
	return false
})
