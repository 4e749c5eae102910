// Package web_test judges the live page in Debian's Chromium.
package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

var printedAddress = regexp.MustCompile(`The page is at (http://\S+)\n`)

func addressOf(p *peertest.Process) string {
	p.WaitFor(printedAddress.String())
	return printedAddress.FindStringSubmatch(p.Output())[1]
}

// startBench returns a bench, and the address of its page.
func startBench(t testing.TB, topology string, flags ...string) (*peertest.Sim, string) {
	t.Helper()
	s := peertest.StartSim(t, topology, append(flags, "--web=0")...)
	return s, addressOf(s.Process)
}

// browser is one tab. It fails the test if the page throws, or breaks its content policy.
type browser struct {
	testing.TB
	ctx context.Context

	mu       sync.Mutex
	requests []string
	problems []string
}

const (
	windowWidth, windowHeight = 1400, 860
	longestLoad               = 2 * time.Minute
	longestVisit              = 20 * time.Minute
)

func startBrowser(t testing.TB) *browser {
	t.Helper()
	peertest.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.DisableGPU,
		chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), longestVisit)
	t.Cleanup(stopWaiting)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	return (&browser{ctx: ctx}).newTab(t)
}

func (b *browser) newTab(t testing.TB) *browser {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	t.Cleanup(closeTab)
	tab := &browser{TB: t, ctx: ctx}
	peertest.Must(t, chromedp.Listen(ctx, tab.note))
	tab.do(chromedp.EmulateViewport(windowWidth, windowHeight))
	t.Cleanup(tab.report)
	return tab
}

func (b *browser) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		details, _ := json.Marshal(e.ExceptionDetails)
		b.problems = append(b.problems, string(details))
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			b.problems = append(b.problems, e.Entry.Text)
		}
	}
}

func (b *browser) report() {
	if b.Failed() {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`[...document.querySelectorAll(".panel, .console")].map((e) => e.innerText).join("\n")`))
		b.Logf("the page says: %q", text)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, problem := range b.problems {
		b.Error(problem)
	}
}

// wantRequestsUnder checks that the page has fetched nothing from elsewhere.
func (b *browser) wantRequestsUnder(address string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.requests) == 0 {
		b.Error("no request was seen")
	}
	for _, url := range b.requests {
		if !strings.HasPrefix(url, address) && !strings.HasPrefix(url, "data:") {
			b.Errorf("the page fetched %s", url)
		}
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	peertest.Must(b, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	peertest.Must(b, err)
	return value
}

func (b *browser) waitUntil(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	peertest.Eventually(b, condition, func() bool { return evaluate[bool](b, "Boolean(%s)", condition) })
}

// open loads an address afresh, and waits for the map to be drawn.
func (b *browser) open(address string) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, longestLoad)
	defer cancel()
	peertest.Must(b, chromedp.Do(ctx, chromedp.Navigate("about:blank"), chromedp.Navigate(address)))
	b.waitUntil(`document.querySelector("canvas")?.ariaLabel`)
}

// setHidden stands in for a change of tabs: a headless browser shows them all.
func (b *browser) setHidden(hidden bool) {
	b.Helper()
	evaluate[bool](b, `Object.defineProperty(document, "hidden", { value: %t, configurable: true });
		document.dispatchEvent(new Event("visibilitychange"))`, hidden)
}

// sees waits until a part of the page holds each text.
func (b *browser) sees(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.waitUntil(`document.querySelector(%q)?.textContent.includes(%q)`, selector, text)
	}
}

// click clicks the link, button, label or summary that has a text.
func (b *browser) click(text string) {
	b.Helper()
	element := fmt.Sprintf(`[...document.querySelectorAll("a, button, label, summary")].find((e) => e.textContent.trim() === %q)`, text)
	b.waitUntil("%s", element)
	evaluate[bool](b, "%s.click(), true", element)
}

func (b *browser) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// command types a console command, as a user does without the mouse.
func (b *browser) command(line string) {
	b.Helper()
	b.shortcut(":")
	b.press(line + "\r")
}

// shortcut presses a key outside any field. Unlike press, it sends one event,
// so that the page can keep the key from being typed.
func (b *browser) shortcut(key string) {
	b.Helper()
	evaluate[bool](b, "document.activeElement.blur(), true")
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: key})
	peertest.Must(b, err)
}

// pixels counts the map's pixels that have one of the style sheet's colours.
const pixels = `((name) => {
	const canvas = document.querySelector("canvas");
	const want = parseInt(getComputedStyle(canvas).getPropertyValue("--" + name).slice(1), 16);
	const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
	const near = (i, shift) => Math.abs(data[i] - ((want >> shift) & 255)) < 12;
	let count = 0;
	for (let i = 0; i < data.length; i += 4) count += data[i + 3] > 200 && near(i, 16) && near(i + 1, 8) && near(i + 2, 0);
	return count;
})`

func (b *browser) mapHas(color string) {
	b.Helper()
	b.waitUntil("%s(%q) > 20", pixels, color)
}

func (b *browser) mapLacks(color string) {
	b.Helper()
	b.waitUntil("%s(%q) === 0", pixels, color)
}

func (b *browser) mapIs(description string) {
	b.Helper()
	b.waitUntil(`document.querySelector("canvas").ariaLabel.includes(%q)`, description)
}

func (b *browser) useTheme(theme string) {
	b.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	peertest.Must(b, err)
}

// nextFrames resolves once the page has had its turn to draw.
const nextFrames = `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(() => done(true)))))`

// screenshot saves a picture if SMAD_SCREENSHOTS names a folder for it.
func (b *browser) screenshot(name string) {
	b.Helper()
	dir := os.Getenv("SMAD_SCREENSHOTS")
	if dir == "" {
		return
	}
	evaluate[bool](b, nextFrames)
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	peertest.Must(b, err)
	peertest.Must(b, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
}
