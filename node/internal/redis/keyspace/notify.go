package keyspace

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Notifying is a value of notify-keyspace-events: a bit for each of notifyLetters. The bits are stored.
type Notifying uint64

const (
	notifyLetters = "g$lshzxetdnKE"
	// allClasses is what the letter A stands for. Nothing is ever evicted (e), and JSON is the only module (d).
	allClasses = "g$lshzxetd"
)

// The channels of notifications start with these.
const (
	KeyspacePrefix = "__keyspace@"
	KeyeventPrefix = "__keyevent@"
)

// NotificationTopic is the topic of the events that ParseNotification reads.
const NotificationTopic = "notification"

var settings = table.NewSpace("redis.setting")

const notifySetting = "notify"

// ParseNotifying reads Redis's letters.
func ParseNotifying(letters string) (n Notifying, err error) {
	for _, letter := range []byte(letters) {
		switch i := strings.IndexByte(notifyLetters, letter); {
		case i >= 0:
			n |= 1 << i
		case letter == 'A':
			n |= 1<<len(allClasses) - 1
		case letter == 'm':
			return 0, op.Invalid("key misses (m) cannot be announced, because reads do not go through the log; leave that letter out")
		default:
			return 0, op.Invalid("Invalid event class character. Use 'A%s'.", notifyLetters)
		}
	}
	return n, nil
}

func (n Notifying) has(letter byte) bool { return n>>strings.IndexByte(notifyLetters, letter)&1 != 0 }

// String gives the letters as CONFIG GET does.
func (n Notifying) String() string {
	var letters []byte
	for _, letter := range []byte(notifyLetters) {
		if n.has(letter) {
			letters = append(letters, letter)
		}
	}
	return strings.Replace(string(letters), allClasses, "A", 1)
}

var notifying = table.NewSetting(func(tx *op.Tx) *Notifying {
	r, _ := settings.Get(tx, notifySetting)
	return new(Notifying(r.Tag))
}, settings)

// CurrentNotifying returns the cluster's setting.
func CurrentNotifying(tx *op.Tx) Notifying { return *notifying.Get(tx) }

// Store makes this the cluster's setting.
func (n Notifying) Store(tx *op.Tx) { settings.Put(tx, notifySetting, nil, uint64(n), op.Never) }

var typeClasses = map[Type]byte{String: '$', List: 'l', Set: 's', SortedSet: 'z', Hash: 'h', Stream: 't', JSON: 'd'}

func classOf(event Event, holds Type) byte {
	switch event {
	case "new":
		return 'n'
	case "expired":
		return 'x'
	case "del", "expire", "persist", "rename_from", "rename_to", "move_from", "move_to", "copy_to", "restore":
		return 'g'
	}
	return typeClasses[holds]
}

// notify is where a change becomes a keyspace notification.
func (k *Key) notify(event Event, was tag) {
	n := CurrentNotifying(k.db.tx)
	if n == 0 {
		return
	}
	if k.Exists() && was.holds() == None {
		k.emit(n, "new", k.tag())
	}
	k.emit(n, event, cmp.Or(k.tag(), was))
}

// Notify announces an event that changes nothing further, such as the "expire" that follows a "set".
func (k *Key) Notify(event Event) { k.notify(event, k.tag()) }

func (k *Key) emit(n Notifying, event Event, t tag) {
	if class := classOf(event, t.holds()); event == "" || class == 0 || !n.has(class) || !n.has('K') && !n.has('E') {
		return
	}
	var forms byte
	if n.has('K') {
		forms |= byKey
	}
	if n.has('E') {
		forms |= byEvent
	}
	data := append([]byte{forms, byte(k.db.number), byte(len(event))}, event...)
	data = binary.AppendUvarint(data, uint64(t))
	k.db.tx.Emit(NotificationTopic, append(data, k.Name()...))
}

// The forms that a notification takes.
const (
	byKey = 1 << iota
	byEvent
)

// Message is one form of a notification.
type Message struct{ Channel, Text string }

// Notification is a change to a key, as subscribers hear of it.
type Notification struct {
	Messages []Message

	key string
	tag tag // tells the key's author, even once it is gone
}

// ParseNotification reads an event of NotificationTopic.
func ParseNotification(data []byte) Notification {
	forms, db, end := data[0], strconv.Itoa(int(data[1]))+"__:", 3+int(data[2])
	t, size := binary.Uvarint(data[end:])
	event, n := string(data[3:end]), Notification{key: string(data[end+size:]), tag: tag(t)}
	if forms&byKey != 0 {
		n.Messages = append(n.Messages, Message{KeyspacePrefix + db + n.key, event})
	}
	if forms&byEvent != 0 {
		n.Messages = append(n.Messages, Message{KeyeventPrefix + db + event, n.key})
	}
	return n
}

// IsFor reports whether a subscriber may hear of the key.
func (n Notification) IsFor(tx *op.Tx, subscriber op.Caller) bool {
	reader := ReaderOf(tx, subscriber)
	return reader.MayHearUnasked(n.key) && reader.MayRead(n.key, Authorship{n.tag})
}
