package search

import "strings"

// stopWords say how a question is put, and nothing of what it is about.
var stopWords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`a about an and any are as at be been being but by can could did do does doing for from
		had has have having he her hers him his how i if in into is it its me my of on or our s she should so some t than that the
		their them then there these they this those to us was we were what when where which who whom whose why with would you your`) {
		words[word] = true
	}
	return words
}()

// isStopWord does not take an acronym, such as WHO, for one.
func isStopWord(run string) bool {
	return stopWords[strings.ToLower(run)] && (len(run) == 1 || run != strings.ToUpper(run))
}

// baseForms has the irregular forms of common English words, which no stemmer finds. A question asks what
// somebody did buy, and the answer says bought. Forms that are mostly other words, such as left and bit, are not here.
var baseForms = func() map[string]string {
	forms := map[string]string{}
	for group := range strings.FieldsSeq(`become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
		catch/caught child/children choose/chose/chosen come/came deal/dealt draw/drew/drawn drink/drank/drunk drive/drove/driven
		eat/ate/eaten fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet forget/forgot/forgotten
		freeze/froze/frozen get/got/gotten give/gave/given go/goes/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden
		hold/held keep/kept know/knew/known lead/led learn/learnt lend/lent lose/lost make/made man/men mean/meant meet/met
		mouse/mice pay/paid ride/rode/ridden run/ran say/said see/saw/seen seek/sought sell/sold send/sent shake/shook/shaken
		show/shown sing/sang/sung sit/sat sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam/swum
		take/took/taken teach/taught tell/told think/thought throw/threw/thrown tooth/teeth understand/understood wake/woke/woken
		wear/wore/worn win/won woman/women write/wrote/written`) {
		words := strings.Split(group, "/")
		for _, form := range words[1:] {
			forms[form] = words[0]
		}
	}
	return forms
}()
