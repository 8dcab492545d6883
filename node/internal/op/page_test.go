package op

import (
	"maps"
	"strconv"
	"testing"
)

func TestAPageHasAnItemHoweverManyLabelsItsCallHasInherited(t *testing.T) {
	tx := new(Scope).Begin(Caller{}, &Call{})
	for i := range maxPageLabels + 1 {
		tx.Inherit(SubjectLabel(strconv.Itoa(i)))
	}
	list := Collect(tx, Page{}, maps.All(map[string]string{"a": "a", "b": "b"}), nil)
	if len(list.Items) != 1 || list.Next != list.Items[0] {
		t.Errorf("the page is %+v", list)
	}
}
