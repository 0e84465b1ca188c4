package launch

import (
	"slices"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/sys/plural"
)

// fileState is what a keeper remembers of its host file.
type fileState struct {
	reread   chan struct{}
	hosts    []hostfile.Host // as of its last good reading
	warnings []string
	read     bool // at least once since the start
	broken   bool
	pinned   bool // it no longer lists rank 0's host, which is kept all the same
}

func (k *keeper) watchFile() {
	k.file.reread = make(chan struct{}, 1)
	if k.healing.File == "" {
		return
	}
	k.tasks.Go(func() {
		hostfile.Watch(k.ctx, k.healing.File, k.file.reread, func(list hostfile.List, asked bool, err error) {
			if err == nil {
				list.Hosts, err = Usable(list)
			}
			k.call(k.ctx, func() { k.fileChanged(list, asked, err) })
		})
	})
}

// reload is what SIGHUP asks for.
func (k *keeper) reload() {
	k.restartAt = time.Time{}
	for _, h := range k.hosts {
		h.retryAt, h.said, h.toldLeftOut = time.Time{}, "", false
	}
	select {
	case k.file.reread <- struct{}{}:
	default:
	}
}

func (k *keeper) fileChanged(list hostfile.List, asked bool, err error) {
	f := &k.file
	if k.epoch.phase >= ending && !k.epoch.again {
		return
	}
	if err != nil {
		f.broken = true
		k.say("", "the hosts stay as they are: %v", err)
		return
	}
	for _, warning := range list.Warnings {
		if f.read && !slices.Contains(f.warnings, warning) { // the first were shown before the start
			k.say("", "%s", warning)
		}
	}
	wasBroken, logged := f.broken, k.log.count
	f.read, f.warnings, f.broken = true, list.Warnings, false
	k.follow(list.Hosts)
	if (asked || wasBroken) && k.log.count == logged {
		k.say("", "host file %s has been read, and changes nothing", k.healing.File)
	}
}

// follow shares the ranks among the hosts of the file.
func (k *keeper) follow(listed []hostfile.Host) {
	leader := k.hosts[0]
	isLeader := func(h hostfile.Host) bool { return h.Key() == leader.Key() }
	hosts := slices.Clone(listed)
	pinned := !slices.ContainsFunc(hosts, isLeader) && k.epoch.phase != gathering
	if pinned {
		own := leader.Host
		own.Slots, own.MaxSlots = 1, 1
		hosts = slices.Insert(hosts, 0, own)
	}
	shares, err := k.healing.Place(hosts)
	hasLeader := func() bool {
		return slices.ContainsFunc(shares, func(s hostfile.Share) bool { return isLeader(s.Host) })
	}
	if i := slices.IndexFunc(hosts, isLeader); err == nil && i > 0 && !hasLeader() { // there are fewer ranks than hosts
		own := hosts[i]
		shares, err = k.healing.Place(slices.Insert(slices.Delete(hosts, i, i+1), 0, own))
	}
	if err != nil {
		k.file.broken = true
		k.say("", "the hosts stay as they are: host file %s: %v", k.healing.File, err)
		return
	}
	if pinned && !k.file.pinned {
		k.say(leader.Name, "host %s is no longer listed, but keeps rank 0, which cannot be moved while it runs; start the job again to move it", leader.Name)
	}
	if pinned != k.file.pinned {
		leader.counted = pinned
		if pinned {
			leader.want = 1
		}
	}
	k.file.hosts, k.file.pinned = listed, pinned
	k.assign(shares)
	if !hasLeader() {
		k.makeLeader(k.hosts[1])
	}
}

// assign makes the shares the job's. Rank 0's host stays first, and those that have
// lost their share come last.
func (k *keeper) assign(shares []hostfile.Share) {
	unlisted := make(map[string]*keptHost, len(k.hosts))
	for _, h := range k.hosts {
		unlisted[h.Key()] = h
	}
	atStart, isLocal := len(k.hosts) == 0, localNames()
	hosts := slices.Clone(k.hosts[:min(1, len(k.hosts))])
	for _, share := range shares {
		h := unlisted[share.Host.Key()]
		delete(unlisted, share.Host.Key())
		if h == nil {
			h = &keptHost{Host: share.Host, local: isLocal(share.Host)}
		}
		if atStart || h != hosts[0] {
			hosts = append(hosts, h)
		}
		switch {
		case h.counted || h.want == share.Count:
			continue
		case atStart:
		case h.want == 0:
			h.retryAt, h.tried = time.Time{}, false
			k.say(h.Name, "host %s has been added", h.Name)
		default:
			k.say(h.Name, "host %s now takes %s", h.Name, plural.Of(share.Count, "rank"))
		}
		h.want = share.Count
	}
	for i, h := range k.hosts {
		if unlisted[h.Key()] == nil {
			continue
		}
		if h.want > 0 {
			k.say(h.Name, "host %s has been removed", h.Name)
		}
		h.want, h.counted = 0, false
		if i > 0 {
			hosts = append(hosts, h)
		}
	}
	k.hosts = hosts
}
