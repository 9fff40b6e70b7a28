// Package lsp is a language server: diagnostics, hover, completion, definitions and formatting, from the
// same parser, checker and reference as the command. It never runs a model, and contacts no host.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/reference"
)

// lull is how long after an edit the diagnostics are computed, so that a burst of keys costs one check.
const lull = 100 * time.Millisecond

// server handles one message at a time.
type server struct {
	library   *ir.Library
	tasks     []*ir.Task
	reference reference.Reference
	handler   protocol.Handler

	mu        sync.Mutex
	documents map[string]*document // by URI
	notify    glsp.NotifyFunc
	refresh   *time.Timer
	shutDown  bool
}

// Serve answers an editor until it leaves, or ctx ends.
func Serve(ctx context.Context, in io.ReadCloser, out io.Writer, library *ir.Library, tasks []*ir.Task) error {
	s := &server{library: library, tasks: tasks, reference: reference.New(library, tasks), documents: map[string]*document{}}
	s.refresh = time.AfterFunc(lull, s.publish)
	defer s.refresh.Stop()
	s.handler = protocol.Handler{
		Initialize: s.initialize, Shutdown: s.shutdown,
		TextDocumentDidOpen: s.opened, TextDocumentDidChange: s.changed, TextDocumentDidSave: s.saved, TextDocumentDidClose: s.closed,
		TextDocumentHover: s.hover, TextDocumentCompletion: s.complete, TextDocumentDefinition: s.definition, TextDocumentFormatting: s.format,
	}
	stream := jsonrpc2.NewBufferedStream(struct {
		io.ReadCloser
		io.Writer
	}{in, out}, jsonrpc2.VSCodeObjectCodec{})
	conn := jsonrpc2.NewConn(ctx, stream, jsonrpc2.HandlerWithError(s.handle).SuppressErrClosed())
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-conn.DisconnectNotify():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.shutDown {
		return errors.New("the editor left without asking the server to shut down")
	}
	return nil
}

func (s *server) handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
	if request.Method == protocol.MethodExit {
		return nil, conn.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A notification fails only once the editor has gone.
	s.notify = func(method string, params any) { _ = conn.Notify(ctx, method, params) }
	call := &glsp.Context{Method: request.Method}
	if request.Params != nil {
		call.Params = *request.Params
	}
	result, known, wellFormed, err := s.handler.Handle(call)
	switch {
	case !known && request.Notif:
		return nil, nil
	case !known:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "there is no method " + request.Method}
	case !wellFormed:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: fmt.Sprint(err)}
	case err != nil:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: err.Error()}
	}
	return result, nil
}

func (s *server) initialize(*glsp.Context, *protocol.InitializeParams) (any, error) {
	capabilities := s.handler.CreateServerCapabilities()
	capabilities.TextDocumentSync = protocol.TextDocumentSyncOptions{
		OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: true,
	}
	return protocol.InitializeResult{Capabilities: capabilities, ServerInfo: &protocol.InitializeResultServerInfo{Name: "hbm"}}, nil
}

func (s *server) shutdown(*glsp.Context) error {
	s.shutDown = true
	clear(s.documents)
	return nil
}

func (s *server) opened(_ *glsp.Context, p *protocol.DidOpenTextDocumentParams) error {
	s.documents[p.TextDocument.URI] = &document{path: pathOf(p.TextDocument.URI), text: p.TextDocument.Text, version: p.TextDocument.Version}
	s.invalidate()
	return nil
}

func (s *server) changed(_ *glsp.Context, p *protocol.DidChangeTextDocumentParams) error {
	d := s.documents[p.TextDocument.URI]
	for _, change := range p.ContentChanges {
		if whole, ok := change.(protocol.TextDocumentContentChangeEventWhole); ok && d != nil {
			d.text, d.version = whole.Text, p.TextDocument.Version
		}
	}
	s.invalidate()
	return nil
}

func (s *server) saved(*glsp.Context, *protocol.DidSaveTextDocumentParams) error {
	s.invalidate()
	return nil
}

func (s *server) closed(_ *glsp.Context, p *protocol.DidCloseTextDocumentParams) error {
	delete(s.documents, p.TextDocument.URI)
	s.notify(protocol.ServerTextDocumentPublishDiagnostics,
		protocol.PublishDiagnosticsParams{URI: p.TextDocument.URI, Diagnostics: []protocol.Diagnostic{}})
	s.invalidate()
	return nil
}

// invalidate forgets every analysis, since any document may import the one that changed.
func (s *server) invalidate() {
	for _, d := range s.documents {
		d.analysis = nil
	}
	s.refresh.Reset(lull)
}

func (s *server) publish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, uri := range slices.Sorted(maps.Keys(s.documents)) {
		s.notify(protocol.ServerTextDocumentPublishDiagnostics, protocol.PublishDiagnosticsParams{
			URI: uri, Version: new(protocol.UInteger(s.documents[uri].version)), Diagnostics: s.diagnostics(s.analyse(uri)),
		})
	}
}
