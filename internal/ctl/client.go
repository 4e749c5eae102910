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
	// Out gets the answer, and Notes the news that a watch has begun.
	Out, Notes io.Writer
}

// Do sends one command. A watch runs until ctx ends or the server stops.
func (c Client) Do(ctx context.Context, command string) error {
	var text strings.Builder
	nodes, watched, err := c.exchange(ctx, command, &text)
	switch {
	case watched:
		return err
	case c.JSON:
		return errors.Join(err, c.printJSON(text.String(), nodes, err))
	case err == nil && nodes != nil:
		return printStatus(c.Out, nodes)
	}
	return err
}

func (c Client) exchange(ctx context.Context, command string, text *strings.Builder) (nodes []*Node, watched bool, err error) {
	if strings.ContainsAny(command, "\r\n") {
		return nil, false, errors.New("a command is one line")
	}
	conn, err := net.Dial("unix", c.Address)
	if err != nil {
		return nil, false, fmt.Errorf("no bench or daemon answers at %s: %w", c.Address, errors.Unwrap(err))
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = fmt.Fprintln(conn, command) // a server that refuses has said why
	for in := json.NewDecoder(conn); err == nil; {
		var m message
		switch err = in.Decode(&m); {
		case err != nil && watched && ctx.Err() != nil, m.OK:
			return nodes, watched, nil
		case err != nil:
			err = fmt.Errorf("the answer was cut short: %w", err)
		case m.Error != "":
			err = errors.New(m.Error)
		case m.Node != nil:
			nodes = append(nodes, m.Node)
		case m.Watching:
			watched = true
			fmt.Fprintln(c.Notes, "watching", c.Address)
		case m.Event != nil && c.JSON:
			err = json.NewEncoder(c.Out).Encode(m.Event)
		case m.Event != nil:
			_, err = fmt.Fprintf(c.Out, "%s %q %s\n", m.Event.Time.Format("15:04:05.000"), m.Event.Node, m.Event.Text)
		case c.JSON:
			text.WriteString(m.Output)
		default:
			_, err = io.WriteString(c.Out, m.Output)
		}
	}
	return nodes, watched, err
}

func (c Client) printJSON(text string, nodes []*Node, failure error) error {
	answer := struct {
		OK     bool    `json:"ok"`
		Error  string  `json:"error,omitempty"`
		Output string  `json:"output,omitempty"`
		Nodes  []*Node `json:"nodes,omitempty"`
	}{OK: failure == nil, Output: text, Nodes: nodes}
	if failure != nil {
		answer.Error = failure.Error()
	}
	return json.NewEncoder(c.Out).Encode(answer)
}
