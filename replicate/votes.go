package replicate

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The methods in this file are raft.StableStore: the term and the last vote.

func (l *logStore) Set(key, value []byte) error {
	return l.write(0, func() error {
		if err := l.setValue(string(key), value); err != nil || string(key) != candidateKey {
			return err
		}
		return l.witness.note(l.promises()) // The vote is whole only now.
	})
}

func (l *logStore) setValue(key string, value []byte) error {
	if err := l.disk.set(key, value); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values[key] = slices.Clone(value)
	return nil
}

// Get answers from memory, where a damaged page cannot make a vote look as if it was never cast.
func (l *logStore) Get(key []byte) ([]byte, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if value, found := l.values[string(key)]; found {
		return value, nil
	}
	return nil, errNoValue
}

func (l *logStore) SetUint64(key []byte, value uint64) error {
	err := l.Set(key, binary.BigEndian.AppendUint64(nil, value))
	if string(key) == termKey {
		// Raft panics when it cannot save its term. The member is already
		// stopping, and can store neither a vote nor an entry in that term.
		return nil
	}
	return err
}

func (l *logStore) GetUint64(key []byte) (uint64, error) {
	value, err := l.Get(key)
	if err != nil {
		return 0, err
	}
	if len(value) != 8 {
		return 0, fmt.Errorf("%s is not a number", key)
	}
	return binary.BigEndian.Uint64(value), nil
}
