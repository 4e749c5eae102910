package exec_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

func TestTheFoldersWorkAsAHostsDo(t *testing.T) {
	sim := smallFabric(t)
	peertest.Must(t, os.WriteFile(filepath.Join(sim.Dir, "node_desc"), []byte("not the node's\n"), 0o600))
	const device = "/sys/devices/smad/infiniband/smad0"
	for _, c := range []struct{ script, want string }{
		{"ls -l /dev/infiniband", "total 0\nc.* 231, +64 .* issm0\nc.* 231, +0 .* umad0\nc.* 231, 192 .* uverbs0"},
		{"echo /sys/class/infiniband* /dev/infini*/umad?", "/sys/class/infiniband /sys/class/infiniband_mad /sys/class/infiniband_verbs /dev/infiniband/umad0"},
		{"ls /sys/class | grep -c -e '^net$' -e '^infiniband$'", "2"},
		{"find /sys/class -maxdepth 2 -name 'umad*' -type l", "/sys/class/infiniband_mad/umad0"},
		{"find /sys/class/infiniband/smad0/ports/1/pkeys -type f | wc -l", "128"},
		{"realpath /sys/class/infiniband/smad0/device/infiniband_mad/umad0/../../infiniband/smad0", device},
		{"ls /sys/class/infiniband/smad0/device/infiniband_mad", "issm0\numad0"},
		{"cat /sys//class/./infiniband_mad/../infiniband/smad0/node_desc", "H0"},
		{"ls -d /sys/class/infiniband/../net/lo", `/sys/class/infiniband/\.\./net/lo`},
		{"cp /sys/class/infiniband/smad0/node_desc copy; cat copy", "H0"},
		{"stat -f -c %T /sys/class/infiniband", "sysfs"},
		{"cd /sys/class; cat infiniband/smad0/node_desc", "H0"},
		{"cd /sys/class/infiniband; echo *; cd smad0; cat node_desc; /bin/pwd", "smad0\nH0\n" + device},
		{"(cd /sys/class/infiniband/smad0); cat node_desc", "not the node's"},
		{"cd /sys/class/infiniband/smad0; cd /missing 2>/dev/null || cat node_desc; cd - >/dev/null; cat node_desc", "H0\nnot the node's"},
		{"cd /sys/class/infiniband/smad0; env -C ports/1 cat state ../../node_desc", "2: INIT\nH0"},
		{"cd /sys/class/infiniband; env -C .. sh -c '/bin/pwd; ls -d net'", "/sys/class\nnet"},
		{"cd /dev/infiniband; test -c umad0; test -w umad0; true <>umad0; echo opened", "opened"},
		{"cd /sys/class/infiniband/smad0; rm -f node_desc || cat $OLDPWD/node_desc", "rm: .* not permitted\nnot the node's"},
		{"cd /sys/class/infiniband; mkdir new || touch new || test ! -w smad0/node_desc", "mkdir: .* not permitted\ntouch: .* denied"},
		{"(echo x >/sys/class/infiniband/smad0/ports/1/lid) || true", ".*Permission denied"},
		{"cat /sys/class/infiniband/smad0/node_desc/ /sys/class/infiniband/mlx5_0 || true", "cat: .* Not a directory\ncat: .* No such file or directory"},
	} {
		wantCount(t, succeed(t, shell(sim, "H0", c.script)), "^"+c.want+"\n$", 1)
	}
}

// namedDevices has an adapter with two ports, whose device is mlx5_0, on a switch.
const namedDevices = `
Switch 4 "S"
[1] "H"[1] # 4xEDR
[2] "H"[2] # 4xFDR

device="mlx5_0"
vendid=0x2c9
devid=0x1017
caguid=0x0002c90300000100
Hca 2 "H"
[1] "S"[1] # 4xEDR
[2] "S"[2] # 4xFDR
`

func namedFabric(t *testing.T) *peertest.Sim {
	t.Parallel()
	sim := peertest.StartSim(t, namedDevices)
	peertest.Must(t, sim.ExecOpenSM("H", "", "--once").Wait())
	return sim
}

func TestIbstatus(t *testing.T) {
	sim := namedFabric(t)
	const first = `'mlx5_0' port 1 status:\s+default gid:\s+fe80:0000:0000:0000:0002:c903:0000:0101\s+base lid:\s+0x1\s+sm lid:\s+0x1\s+` +
		`state:\s+4: ACTIVE\s+phys state:\s+5: LinkUp\s+rate:\s+100 Gb/sec \(4X EDR\)\s+link_layer:\s+InfiniBand\s+`
	const second = `'mlx5_0' port 2 status:[^']*56 Gb/sec \(4X FDR\)[^']*$`
	wantCount(t, sim.ExecTool("H", "ibstatus"), first+"Infiniband device "+second, 1)
	wantCount(t, sim.ExecTool("H", "ibstatus mlx5_0"), first+"Infiniband device "+second, 1)
	wantCount(t, sim.ExecTool("H", "ibstatus mlx5_0:1"), first+"$", 1)
	wantCount(t, sim.ExecTool("H", "smpquery -C mlx5_0 -P 2 -D nodedesc 0,2"), `\.S\n`, 1)
	wantCount(t, sim.ExecTool("S", "ibstatus"), `'smad0' port 0 status`, 1)
}

func TestVerbsTools(t *testing.T) {
	sim := namedFabric(t)
	wantCount(t, sim.ExecTool("H", "ibv_devices"), `mlx5_0\s+0002c90300000100\n`, 1)
	out := sim.ExecTool("H", "ibv_devinfo -v -d mlx5_0")
	for _, pattern := range []string{
		`node_guid:\s+0002:c903:0000:0100\n`,
		`vendor_id:\s+0x02c9\s+vendor_part_id:\s+4119\n`,
		`phys_port_cnt:\s+2\n`,
		`port:\s+1\s+state:\s+PORT_ACTIVE \(4\)\s+max_mtu:\s+4096 \(5\)\s+active_mtu:\s+4096 \(5\)\s+sm_lid:\s+1\s+port_lid:\s+1\n`,
		`active_width:\s+4X \(2\)\s+active_speed:\s+25.0 Gbps \(32\)\s+phys_state:\s+LINK_UP \(5\)\s+GID\[ +0\]:\s+fe80:0000:0000:0000:0002:c903:0000:0101\n`,
		`active_speed:\s+14.0 Gbps \(16\)`,
	} {
		wantCount(t, out, pattern, 1)
	}
	wantCount(t, out, `pkey_tbl_len:\s+128\n`, 2)
}

func TestNodeExporterReportsThePortAndItsCounters(t *testing.T) {
	peertest.Smad(t) // the build may need the host's network
	enterOwnNetwork(t)
	sim := namedFabric(t)
	exporter := peertest.Start(t, sim.Exec("H", "prometheus-node-exporter",
		"--web.listen-address=127.0.0.1:0", "--collector.disable-defaults", "--collector.infiniband", "--web.disable-exporter-metrics"))
	address := printedText(exporter, `"Listening on" address=(127\.0\.0\.1:\d+)`)

	sim.Ctl(`PerformanceSet "H"[1] PortCounters.SymbolErrorCounter=7`)
	sim.Ctl(`PerformanceSet "H"[1] PortCounters.PortRcvErrors=9`)
	peertest.WantText(t, scrape(t, address),
		`node_scrape_collector_success{collector="infiniband"} 1`,
		`node_infiniband_info{board_id="smad",device="mlx5_0"`,
		`node_infiniband_state_id{device="mlx5_0",port="1"} 4`,
		`node_infiniband_rate_bytes_per_second{device="mlx5_0",port="1"} 1.25e+10`,
		`node_infiniband_symbol_error_total{device="mlx5_0",port="1"} 7`,
		`node_infiniband_port_errors_received_total{device="mlx5_0",port="1"} 9`,
		`node_infiniband_link_downed_total{device="mlx5_0",port="2"} 0`)

	sim.Ctl(`Unlink "H"[2]`)
	metrics := scrape(t, address)
	peertest.WantText(t, metrics,
		`node_infiniband_state_id{device="mlx5_0",port="2"} 1`,
		`node_infiniband_link_downed_total{device="mlx5_0",port="2"} 1`)
	packets := peertest.Field(sim.ExecTool("H", "perfquery -x"), "PortXmitPkts")
	peertest.WantText(t, metrics, fmt.Sprintf("node_infiniband_port_packets_transmitted_total{device=\"mlx5_0\",port=\"1\"} %s\n", packets))
}

// enterOwnNetwork gives the test's goroutine, and the processes that it starts, a
// network namespace with only a loopback device.
func enterOwnNetwork(t *testing.T) {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		peertest.Skip(t, "a network namespace needs root: %v", err)
	}
	loopback, err := netlink.LinkByName("lo")
	peertest.Must(t, err)
	peertest.Must(t, netlink.LinkSetUp(loopback))
}

// scrape connects from the test's own goroutine, which is in the namespace.
func scrape(t *testing.T, address string) string {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	peertest.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET /metrics HTTP/1.0\r\n\r\n")
	peertest.Must(t, err)
	response, err := io.ReadAll(conn)
	peertest.Must(t, err)
	return string(response)
}
