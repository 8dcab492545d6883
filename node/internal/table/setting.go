package table

import "folkmoot/node/internal/op"

// Setting is a value that nearly every call consults, and that seldom changes.
// It is worked out once for each change, so it must not be modified.
type Setting[T any] struct{ cached op.Setting }

// NewSetting declares a setting. It must depend on nothing but records of these spaces, and those must never expire.
func NewSetting[T any](read func(*op.Tx) *T, from ...*Space) Setting[T] {
	return Setting[T]{newSetting(func(tx *op.Tx) any { return read(tx) }, from...)}
}

// AsSetting declares a table's record under key as a setting, which is nil while there is none.
func AsSetting[T any](t Table[T], key string) Setting[T] {
	return Setting[T]{newSetting(func(tx *op.Tx) any { return t.base.peek(tx, key) }, t.base.space)}
}

func newSetting(read func(*op.Tx) any, from ...*Space) op.Setting {
	setting := op.NewSetting(read)
	for _, space := range from {
		space.settings = append(space.settings, setting)
	}
	return setting
}

// Get returns the setting's value.
func (s Setting[T]) Get(tx *op.Tx) *T {
	value, _ := s.cached.Get(tx).(*T)
	return value
}
