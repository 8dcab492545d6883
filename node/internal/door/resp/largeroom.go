package resp

// largeRoom takes the results of reads that outgrow a workspace, such as long ranges.
// Allocating each of those would cost more than producing it.
type largeRoom [256 << 10]byte

// largeRooms are few, since no client's account counts them. One is nil until it is first lent.
var largeRooms = func() chan *largeRoom {
	free := make(chan *largeRoom, 8)
	for range cap(free) {
		free <- nil
	}
	return free
}()

func needsLargeRoom(bytes int) bool { return roomBytes < bytes && bytes <= len(largeRoom{}) }

// borrowLargeRoom returns nil unless one is free and the connection's last results would have needed it.
func borrowLargeRoom(lastResultBytes int) (room *largeRoom) {
	if !needsLargeRoom(lastResultBytes) {
		return nil
	}
	select {
	case room = <-largeRooms:
		if room == nil {
			room = new(largeRoom)
		}
	default:
	}
	return room
}

func (r *largeRoom) giveBack() { largeRooms <- r }
