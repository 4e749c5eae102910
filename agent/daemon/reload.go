package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var errPartlyReloaded = errors.New("only these keys have their new values")

// Reload reads the configuration again, and puts in force what can change while
// the daemon runs. It returns the keys and files whose change needs a restart.
// If the new configuration is wrong, all of the old one stays. If it is right
// and a section still fails to take it, the error names what others have taken.
func (d *Daemon) Reload(ctx context.Context) (needRestart []string, err error) {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	needRestart, err = d.reload(ctx)
	switch {
	case errors.Is(err, errPartlyReloaded):
		d.log.Error("the reload failed", "err", err)
		return nil, err
	case err != nil:
		d.log.Error("the configuration stays as it was", "err", err)
		return nil, fmt.Errorf("the configuration stays as it was: %w", err)
	case len(needRestart) > 0:
		d.log.Warn("reloaded, but some changes need a restart", "changes", strings.Join(needRestart, ", "))
	default:
		d.log.Info("reloaded")
	}
	return needRestart, nil
}

func (d *Daemon) reload(ctx context.Context) (needRestart []string, err error) {
	next, err := d.program.load(ctx, d.options, forReload)
	if err != nil {
		return nil, err
	}
	var taken []string
	err = d.loop.call(ctx, func() (err error) {
		taken, err = d.reloadSections(next)
		if err != nil {
			return err
		}
		d.agent.SetGIDTraps(next.gidTraps)
		d.output.configure(next.log)
		d.loop.hangAfter.Store(int64(next.hangAfter.Duration))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(d.started.changesIn(next), func(key string) bool { return slices.Contains(taken, key) }), nil
}

// reloadSections returns the dotted keys that the sections keep up to date.
func (d *Daemon) reloadSections(next *config) (taken []string, err error) {
	for _, running := range d.started.sections {
		reloader, canReload := running.Section.(Reloader)
		successor := next.section(running.name)
		if !canReload || successor == nil {
			continue
		}
		keys, err := reloader.Reload(successor)
		if err != nil && len(taken) > 0 {
			return nil, fmt.Errorf("[%s]: %w; %w: %s", running.name, err, errPartlyReloaded, strings.Join(taken, ", "))
		}
		if err != nil {
			return nil, fmt.Errorf("[%s]: %w", running.name, err)
		}
		for _, key := range keys {
			taken = append(taken, strings.ToLower(running.name+"."+key))
		}
	}
	return taken, nil
}

func (d *Daemon) reloadOnHangUp(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.hangUps:
			_, _ = d.Reload(ctx) // it logs the outcome
		}
	}
}

// section returns the section of a name, or nil.
func (c *config) section(name string) Section {
	for _, s := range c.sections {
		if s.name == name {
			return s.Section
		}
	}
	return nil
}

// changesIn names the keys, sections and files that only a start reads, and that differ in next.
func (c *config) changesIn(next *config) []string {
	changed := map[string]bool{
		"control":         c.control != next.control,
		"state.file":      c.state.File != next.state.File,
		"state.keep-keys": c.state.KeepKeys != next.state.KeepKeys,
		"metrics.listen":  c.metrics != next.metrics,
	}
	keys := slices.Concat(slices.Collect(maps.Keys(c.written)), slices.Collect(maps.Keys(next.written)))
	for _, s := range slices.Concat(c.sections, next.sections) {
		if c.section(s.name) == nil || next.section(s.name) == nil {
			changed["["+s.name+"]"] = true
			continue
		}
		for _, key := range keys {
			if strings.HasPrefix(key, strings.ToLower(s.name)+".") {
				changed[key] = c.written[key] != next.written[key]
			}
		}
	}
	for path, before := range c.checksums {
		after, stillRead := next.checksums[path]
		changed[path] = stillRead && after != before
	}
	maps.DeleteFunc(changed, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(changed))
}
