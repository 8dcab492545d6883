package ttlstore_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	bolt "go.etcd.io/bbolt"

	"folkmoot/ttlstore"
)

// filed opens a copy of the store's file, as after a crash, and counts the values in it.
func filed(t *testing.T, s *ttlstore.Store, path string) (values int) {
	t.Helper()
	copied := newPath(t)
	copyFile(path, copied)
	reopened := must(ttlstore.Open(copied, options("key")))
	if err := reopened.Verify(t.Context(), func() {}); err != nil || reopened.Checksum() != s.Checksum() {
		t.Fatalf("the file has checksum %x, not %x: %v", reopened.Checksum(), s.Checksum(), err)
	}
	check(reopened.Close())
	copyFile(path, copied)
	db := must(bolt.Open(copied, 0o600, nil))
	check(db.View(func(tx *bolt.Tx) error { values = tx.Bucket([]byte("values")).Stats().KeyN; return nil }))
	check(db.Close())
	return values
}

func TestBulkDeadRecordsLeaveTheFileLateAndNeverComeBack(t *testing.T) {
	const keys = 12000
	path, random := newPath(t), rand.New(rand.NewPCG(1, 2))
	s := open(t, path, options("key"))
	churn := func(round int) {
		check(write(s, func(tx *ttlstore.Tx) {
			for i := range keys {
				switch name := fmt.Sprint("k", i); {
				case round == 0 || random.IntN(3) == 0:
					tx.Put(name, fmt.Append(nil, round), 0, 0)
				case random.IntN(20) == 0:
					tx.Delete(name)
				case random.IntN(20) == 0:
					tx.Amend(name, uint64(round), 0)
				}
			}
		}))
		check(s.Checkpoint())
	}
	for round := range 10 {
		churn(round)
		if alive, values := s.Stats().Records, filed(t, s, path); round > 0 && (values <= alive || values > alive*3/2) {
			t.Fatalf("in round %d the file has %d values for %d records", round, values, alive)
		}
	}

	forgetful := newPath(t)
	copyFile(path, forgetful)
	db := must(bolt.Open(forgetful, 0o600, nil))
	check(db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Delete([]byte{7: 1}) }))
	check(db.Close())
	if _, err := ttlstore.Open(forgetful, options("key")); !errors.Is(err, ttlstore.ErrDamaged) {
		t.Errorf("a file that has lost its list of the dead: %v", err)
	}

	check(s.Checkpoint()) // with no new deaths
	if alive, values := s.Stats().Records, filed(t, s, path); values != alive {
		t.Errorf("at rest the file has %d values for %d records", values, alive)
	}

	check(write(s, func(tx *ttlstore.Tx) {
		for i := range keys / 4 {
			tx.Delete(fmt.Sprint("k", i))
		}
	}))
	check(s.Reseal(t.Context()))
	if alive, values := s.Stats().Records, filed(t, s, path); values != alive {
		t.Errorf("after a reseal the file has %d values for %d records", values, alive)
	}
}

// The list is made here, since a file in which a checkpoint had made one would be large.
func TestAListOfTheDeadInFormat1IsHeeded(t *testing.T) {
	path := newPath(t)
	s := must(ttlstore.Open(path, options("key")))
	check(errors.Join(put(s, "alive", "1"), s.Close()))
	db := must(bolt.Open(path, 0o600, nil))
	check(db.Update(func(tx *bolt.Tx) error {
		records, gaps := tx.Bucket([]byte("records")), []byte{2, 0x80, 0x01}
		return errors.Join(records.Put([]byte{7: 2}, []byte("dead")), records.Put([]byte{7: 130}, []byte("dead")),
			tx.Bucket([]byte("meta")).Put([]byte{7: 1}, newSealer("key").Seal(nil, gaps, []byte{'m', 8: 1})))
	}))
	check(db.Close())
	if value, err := get(open(t, path, options("key")), "alive"); value != "1" {
		t.Errorf("got %q, %v", value, err)
	}
}
