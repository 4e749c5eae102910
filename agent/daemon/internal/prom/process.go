package prom

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process measures this process, under the names that Prometheus's clients use.
type Process struct {
	started       time.Time
	stallsAtStart map[string]time.Duration
}

// NewProcess starts to measure.
func NewProcess() *Process { return &Process{started: time.Now(), stallsAtStart: readStalls()} }

// The lines of /proc/self/status that are in kB, and those of /proc/self/io.
var (
	memorySeries = map[string]string{
		"VmRSS":    "process_resident_memory_bytes",
		"VmHWM":    "process_resident_memory_peak_bytes",
		"RssAnon":  "process_resident_memory_anon_bytes",
		"RssFile":  "process_resident_memory_file_bytes",
		"RssShmem": "process_resident_memory_shared_bytes",
		"VmSize":   "process_virtual_memory_bytes",
		"VmPeak":   "process_virtual_memory_peak_bytes",
	}
	ioSeries = map[string]string{
		"rchar":       "process_io_read_bytes_total",
		"wchar":       "process_io_written_bytes_total",
		"syscr":       "process_io_read_syscalls_total",
		"syscw":       "process_io_write_syscalls_total",
		"read_bytes":  "process_io_storage_read_bytes_total",
		"write_bytes": "process_io_storage_written_bytes_total",
	}
)

// AddTo adds what can be read now. The kernel may lack some of it.
func (m *Process) AddTo(page *Page) {
	page.Gauge("process_start_time_seconds", float64(m.started.Unix()))
	addUsage(page)
	for key, value := range readNumbers("/proc/self/status") {
		if name := memorySeries[key]; name != "" {
			page.Gauge(name, float64(value)*1024)
		}
		if key == "Threads" {
			page.Gauge("process_num_threads", float64(value))
		}
	}
	for key, value := range readNumbers("/proc/self/io") {
		if name := ioSeries[key]; name != "" {
			page.Gauge(name, float64(value))
		}
	}
	for name, total := range readStalls() {
		page.Seconds(name, total-m.stallsAtStart[name])
	}
}

func addUsage(page *Page) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return
	}
	user := time.Duration(usage.Utime.Nano())
	system := time.Duration(usage.Stime.Nano())
	page.Seconds("process_cpu_seconds_user_total", user)
	page.Seconds("process_cpu_seconds_system_total", system)
	page.Seconds("process_cpu_seconds_total", user+system)
	page.Counter("process_major_pagefaults_total", uint64(usage.Majflt))
	page.Counter("process_minor_pagefaults_total", uint64(usage.Minflt))
}

// readStalls returns how long the process's control group has been held up, by series.
func readStalls() map[string]time.Duration {
	const throttled = "process_cgroup_cpu_throttled_seconds_total"
	stalls := map[string]time.Duration{}
	for _, line := range readLines("/proc/self/cgroup") {
		_, rest, _ := strings.Cut(line, ":")
		controllers, group, _ := strings.Cut(rest, ":")
		if controllers == "" { // version 2, alone or beside version 1
			addPressure(stalls, filepath.Join("/sys/fs/cgroup", group))
			addPressure(stalls, filepath.Join("/sys/fs/cgroup/unified", group))
			if micros, ok := readNumbers(filepath.Join("/sys/fs/cgroup", group, "cpu.stat"))["throttled_usec"]; ok {
				stalls[throttled] = time.Duration(micros) * time.Microsecond
			}
		} else if nanos, ok := readNumbers(filepath.Join("/sys/fs/cgroup", controllers, group, "cpu.stat"))["throttled_time"]; ok {
			stalls[throttled] = time.Duration(nanos)
		}
	}
	return stalls
}

// addPressure reads lines such as "some avg10=0.00 total=123" in a group's folder.
func addPressure(stalls map[string]time.Duration, folder string) {
	extents := map[string]string{"some": "waiting", "full": "stalled"}
	for _, resource := range []string{"cpu", "io", "memory"} {
		for _, line := range readLines(filepath.Join(folder, resource+".pressure")) {
			extent, _, _ := strings.Cut(line, " ")
			_, total, _ := strings.Cut(line, "total=")
			if micros, err := strconv.ParseInt(total, 10, 64); err == nil {
				name := "process_pressure_" + resource + "_" + extents[extent] + "_seconds_total"
				stalls[name] = time.Duration(micros) * time.Microsecond
			}
		}
	}
}

// readNumbers reads the lines "key number" and "key: number unit" of a file.
func readNumbers(path string) map[string]int64 {
	numbers := map[string]int64{}
	for _, line := range readLines(path) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		if number, err := strconv.ParseInt(words[1], 10, 64); err == nil {
			numbers[strings.TrimSuffix(words[0], ":")] = number
		}
	}
	return numbers
}

// readLines returns no lines for a file that cannot be read.
func readLines(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}
