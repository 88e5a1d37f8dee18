//! The language server: diagnostics, completion, hover, definitions and formatting, over standard input and output.
#![allow(clippy::disallowed_methods, reason = "this layer faces the editor and its files")]

mod completion;
mod cursor;
mod navigation;
mod positions;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument, Notification as _,
    PublishDiagnostics,
};
use lsp_types::request::{Completion, Formatting, GotoDefinition, HoverRequest, Request as _};
use lsp_types::{
    CompletionOptions, DiagnosticSeverity, NumberOrString, OneOf, PublishDiagnosticsParams, ServerCapabilities,
    TextDocumentPositionParams, TextDocumentSyncKind, TextEdit, Uri,
};
use serde_json::{Value as Json, json};

use self::cursor::Cursor;
use crate::compile::{Compiled, compile};
use crate::failure::Failure;
use crate::files::{self, RuleFiles};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::{Source, Span};

/// The rule and schema paths of the project that a folder is in.
pub type FindProject<'f> = &'f dyn Fn(&Path) -> (Vec<PathBuf>, Vec<PathBuf>);

struct Document {
    path: PathBuf,
    text: String,
    /// The other files of its project.
    rules: Vec<PathBuf>,
    catalog: Catalog,
}

/// One open file, compiled with its project.
struct Analysis<'a> {
    source: Arc<Source>,
    compiled: Compiled,
    catalog: &'a Catalog,
}

struct Server<'s> {
    connection: Connection,
    find_project: FindProject<'s>,
    /// By URI.
    documents: HashMap<String, Document>,
}

pub fn serve(find_project: FindProject<'_>) -> Result<(), Failure> {
    let broken = |error: &dyn std::error::Error| Failure::new(format!("the editor connection failed: {error}"));
    let (connection, threads) = Connection::stdio();
    let capabilities = ServerCapabilities {
        text_document_sync: Some(TextDocumentSyncKind::FULL.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec![".".into(), "/".into()]),
            ..CompletionOptions::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..ServerCapabilities::default()
    };
    connection.initialize(json!(capabilities)).map_err(|error| broken(&error))?;
    let mut server = Server { connection, find_project, documents: HashMap::new() };
    while let Ok(message) = server.connection.receiver.recv() {
        match message {
            Message::Request(request)
                if server.connection.handle_shutdown(&request).map_err(|error| broken(&error))? =>
            {
                break;
            }
            Message::Request(request) => server.send(server.answer(request)),
            Message::Notification(notification) => drop(server.notice(&notification)),
            Message::Response(_) => {}
        }
    }
    drop(server);
    threads.join().map_err(|error| broken(&error))
}

impl Server<'_> {
    fn send(&self, message: impl Into<Message>) {
        // If the editor has gone, the next read ends the loop.
        drop(self.connection.sender.send(message.into()));
    }

    fn notice(&mut self, Notification { method, params }: &Notification) -> Option<()> {
        let uri = params["textDocument"]["uri"].as_str()?;
        match method.as_str() {
            DidOpenTextDocument::METHOD => self.open(uri, params["textDocument"]["text"].as_str()?.into()),
            DidSaveTextDocument::METHOD => self.open(uri, self.documents.get(uri)?.text.clone()),
            DidChangeTextDocument::METHOD => {
                let document = self.documents.get_mut(uri)?;
                for change in params["contentChanges"].as_array()? {
                    let range = serde_json::from_value::<lsp_types::Range>(change["range"].clone()).ok();
                    let [start, end] = range.map_or([0, document.text.len()], |range| {
                        [range.start, range.end].map(|position| positions::offset(&document.text, position))
                    });
                    document.text.replace_range(start..end.max(start), change["text"].as_str()?);
                }
            }
            DidCloseTextDocument::METHOD => drop(self.documents.remove(uri)),
            _ => return None,
        }
        // One file's names are visible in the others.
        self.publish(uri);
        self.documents.keys().filter(|other| *other != uri).for_each(|other| self.publish(other));
        Some(())
    }

    fn open(&mut self, uri: &str, text: String) {
        let path = positions::path_of(uri);
        let (rules, schemas) = (self.find_project)(path.parent().unwrap_or(Path::new("")));
        let mut catalog = Catalog::new(KubernetesVersion::NEWEST);
        match files::read_schemas(&schemas) {
            Ok(schemas) => catalog.extend(schemas),
            Err(failure) => self
                .send(Notification::new("window/showMessage".into(), json!({"type": 2, "message": failure.message}))),
        }
        self.documents.insert(uri.into(), Document { path, text, rules, catalog });
    }

    fn analyse(&self, uri: &str) -> Option<Analysis<'_>> {
        let (document, files) = (self.documents.get(uri)?, RuleFiles::default());
        self.documents.values().for_each(|other| drop(files.provide(&other.path, other.text.clone())));
        let source = files.provide(&document.path, document.text.clone());
        let project = files.roots(&document.rules).unwrap_or_default();
        let roots = if project.contains(&source) { project } else { vec![source.clone()] };
        Some(Analysis { compiled: compile(&roots, &files, &document.catalog), source, catalog: &document.catalog })
    }

    fn publish(&self, uri: &str) {
        let Ok(parsed) = uri.parse::<Uri>() else { return };
        let diagnostics = self
            .analyse(uri)
            .iter()
            .flat_map(|analysis| {
                let own = analysis
                    .compiled
                    .diagnostics
                    .iter()
                    .filter(|diagnostic| diagnostic.site.source.name == analysis.source.name);
                own.map(|diagnostic| lsp_types::Diagnostic {
                    range: positions::range(&analysis.source.text, diagnostic.site.span),
                    severity: Some(if diagnostic.is_error() {
                        DiagnosticSeverity::ERROR
                    } else {
                        DiagnosticSeverity::WARNING
                    }),
                    code: Some(NumberOrString::String(diagnostic.code.name().into())),
                    source: Some("kmolt".into()),
                    message: diagnostic
                        .help
                        .iter()
                        .fold(diagnostic.message.clone(), |message, help| format!("{message}\nhelp: {help}")),
                    ..lsp_types::Diagnostic::default()
                })
            })
            .collect();
        self.send(Notification::new(
            PublishDiagnostics::METHOD.into(),
            PublishDiagnosticsParams::new(parsed, diagnostics, None),
        ));
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let analysis = self.analyse(uri);
        let position = serde_json::from_value::<TextDocumentPositionParams>(params.clone()).ok();
        let cursor = analysis
            .as_ref()
            .zip(position)
            .map(|(analysis, at)| Cursor { analysis, offset: positions::offset(&analysis.source.text, at.position) });
        let result: Json = match method.as_str() {
            Completion::METHOD => json!(cursor.map(|cursor| completion::complete(&cursor))),
            HoverRequest::METHOD => json!(cursor.and_then(|cursor| navigation::hover(&cursor))),
            GotoDefinition::METHOD => json!(cursor.and_then(|cursor| navigation::definition(&cursor, uri))),
            Formatting::METHOD => json!(analysis.as_ref().and_then(|Analysis { source, .. }| {
                let whole = positions::range(&source.text, Span::new(0, source.text.len()));
                crate::syntax::format(source).ok().map(|formatted| {
                    (formatted != source.text).then(|| TextEdit::new(whole, formatted)).into_iter().collect::<Vec<_>>()
                })
            })),
            _ => {
                return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("`{method}` is not supported"));
            }
        };
        Response::new_ok(id, result)
    }
}
