package sandbox

import (
	"reflect"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

func TestAChangedTableTypeIsReported(t *testing.T) {
	if err := CheckLibrary(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"Metatable", "missing"} {
		if field, _ := reflect.TypeFor[lua.LTable]().FieldByName(name); checkFields(arrayField, field) == nil {
			t.Errorf("the field %s passes for a slice of values", name)
		}
	}
}

func TestPrivateFieldsShowWhatATableOnceHeld(t *testing.T) {
	table := new(lua.LTable)
	for _, value := range []lua.LValue{lua.LTrue, lua.LNil} {
		table.RawSetInt(100, value)
		table.RawSetString("gone", value)
	}
	if positions, keys := slots(table).Cap(), keysEverSet(table); positions < 100 || keys != 1 {
		t.Errorf("the table has room for %d positions and %d keys", positions, keys)
	}
}
