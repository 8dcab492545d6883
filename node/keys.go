package node

import (
	"time"

	"folkmoot/node/internal/custody/reseal"
	"folkmoot/ttlstore"
)

// startResealing has the member take part in rounds of new keys, until it is closed.
func (n *Node) startResealing(store *ttlstore.Store) {
	stop := reseal.Start(reseal.Config{
		Path: n.engine, Dir: n.dir, Store: store, Logger: n.cfg.Logger,
		Certificate: n.doors.certificateState, Damaged: n.failOnceSpared,
	})
	n.onClose(func() error { stop(); return nil })
}

func (d *doors) certificateState() (expires time.Time, warning string) {
	if d.certificate == nil {
		return expires, ""
	}
	current, warning := d.certificate.Current()
	return current.Leaf.NotAfter, warning
}

func (d *doors) certifiedHosts() []string {
	if d.certificate == nil {
		return nil
	}
	return d.certificate.Hosts()
}
