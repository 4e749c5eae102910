package ctl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

// Client prints a server's answers.
type Client struct {
	Address string
	JSON    bool
	// Dir is where the files that a command names are looked for.
	Dir string
	// Out gets the answer, and Notes the news that a watch has begun.
	Out, Notes io.Writer
}

// answer is what a server has sent so far.
type answer struct {
	text     strings.Builder // kept only for JSON
	nodes    []*Node
	result   json.RawMessage
	watching bool
}

// Do sends one command, as one line or as its words. A watch runs until the
// server stops. When ctx ends, so does the command.
func (c Client) Do(ctx context.Context, args ...string) error {
	r := newRequest(args)
	r.dir = c.Dir
	r.wantResult = c.JSON
	var got answer
	err := c.exchange(ctx, &r, &got)
	switch {
	case got.watching && ctx.Err() != nil:
		return nil
	case got.watching:
		return err
	case c.JSON:
		return errors.Join(err, c.printJSON(&got, err))
	case err == nil && got.nodes != nil:
		return printStatus(c.Out, got.nodes)
	}
	return err
}

func (c Client) exchange(ctx context.Context, r *request, got *answer) error {
	data, err := r.encode()
	if err != nil {
		return err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: c.Address})
	if err != nil {
		return fmt.Errorf("no bench or daemon answers at %s: %w", c.Address, errors.Unwrap(err))
	}
	defer conn.Close()
	stopWaiting := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stopWaiting()

	_, _ = conn.Write(data) // a server that refuses has said why
	in := json.NewDecoder(conn)
	for {
		m, err := receive(in)
		switch {
		case err != nil && ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil:
			return fmt.Errorf("the answer was cut short: %w", err)
		case m.Error != "":
			return errors.New(m.Error)
		case m.OK:
			return nil
		}
		if err := c.take(&m, got); err != nil {
			return err
		}
	}
}

// take prints one line of an answer, or keeps it for the end.
func (c Client) take(m *message, got *answer) error {
	switch {
	case m.Node != nil:
		got.nodes = append(got.nodes, m.Node)
	case m.Result != nil:
		got.result = m.Result
	case m.Watching:
		got.watching = true
		fmt.Fprintln(c.Notes, "watching", c.Address)
	case m.Event != nil:
		return c.printEvent(m.Event)
	case c.JSON:
		got.text.WriteString(m.Output)
	default:
		_, err := io.WriteString(c.Out, m.Output)
		return err
	}
	return nil
}

func (c Client) printEvent(e *Event) error {
	if c.JSON {
		return json.NewEncoder(c.Out).Encode(e)
	}
	_, err := fmt.Fprintf(c.Out, "%s %q %s\n", e.Time.Format("15:04:05.000"), e.Node, e.Text)
	return err
}

// jsonAnswer is what --json prints. Its keys are stable.
type jsonAnswer struct {
	OK     bool            `json:"ok"`
	Error  string          `json:"error,omitempty"`
	Output string          `json:"output,omitempty"`
	Nodes  []*Node         `json:"nodes,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
}

func (c Client) printJSON(got *answer, failure error) error {
	whole := jsonAnswer{OK: failure == nil, Output: got.text.String(), Nodes: got.nodes, Result: got.result}
	if failure != nil {
		whole.Error = failure.Error()
	}
	return json.NewEncoder(c.Out).Encode(whole)
}
