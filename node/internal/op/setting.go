package op

import (
	"sync/atomic"

	"folkmoot/ttlstore"
)

// Setting caches a value that is worked out from the store. See table.Setting.
type Setting struct {
	slot int
	read func(*Tx) any
}

const maxSettings = 8

var settingCount int

// NewSetting declares a setting. Whatever changes a record that read depends on must call Invalidate.
func NewSetting(read func(*Tx) any) Setting {
	if settingCount++; settingCount > maxSettings {
		panic("there are too many settings")
	}
	return Setting{settingCount - 1, read}
}

// settings are the values for one committed state, which all its readers share. A slot is nil until it is worked out.
type settings struct {
	seq, id uint64
	values  [maxSettings]atomic.Pointer[any]
}

// batchSetting is a setting in a batch that has changed what it is read from.
type batchSetting struct {
	changed bool
	value   *any // nil until it is worked out again
}

// Get returns the setting's value.
func (s Setting) Get(tx *Tx) any {
	if own := &tx.scope.batchSettings[s.slot]; own.changed {
		if own.value == nil {
			own.value = new(s.read(tx))
		}
		return *own.value
	}
	slot := &tx.scope.committedSettings().values[s.slot]
	value := slot.Load()
	if value == nil {
		value = new(s.read(tx))
		slot.Store(value)
	}
	return *value
}

// Invalidate has the setting worked out again for the rest of the batch.
func (s Setting) Invalidate(tx *Tx) { tx.scope.batchSettings[s.slot] = batchSetting{changed: true} }

// Rollback undoes the changes since a savepoint, and forgets the settings that may rest on them.
func (s *Scope) Rollback(to ttlstore.Savepoint) {
	s.Writer.Rollback(to)
	for i := range s.batchSettings {
		s.batchSettings[i].value = nil
	}
}

func (s *Scope) committedSettings() *settings {
	if s.settings == nil {
		at, latest := s.View.Stamp(), s.Member.settings.Load()
		if s.settings = latest; latest == nil || latest.seq != at.Seq || latest.id != at.ID {
			s.settings = &settings{seq: at.Seq, id: at.ID}
			s.Member.settings.Store(s.settings)
		}
	}
	return s.settings
}
