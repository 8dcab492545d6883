package keyspace

// notify is where a change becomes a keyspace notification.
func (k *Key) notify(Event, Type) {}
