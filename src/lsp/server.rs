//! The protocol: notifications keep the open files current, and requests are answered from them.

use std::path::{Path, PathBuf};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument, Notification as _,
    PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{Completion, Formatting, GotoDefinition, HoverRequest, Request as _};
use lsp_types::{
    CompletionOptions, MessageType, OneOf, PublishDiagnosticsParams, ServerCapabilities, ShowMessageParams,
    TextDocumentPositionParams, TextDocumentSyncKind, Uri,
};
use serde_json::{Value as Json, json};

use super::analysis::{Analysis, Document, Documents};
use super::cursor::Cursor;
use super::{completion, navigation, positions};
use crate::failure::Failure;
use crate::project::Schemas;
use crate::project::config::Config;
use crate::schema::KubernetesVersion;

struct Server<'s> {
    connection: Connection,
    /// Those of `--schemas`.
    schemas: &'s [PathBuf],
    documents: Documents,
}

pub fn serve(schemas: &[PathBuf]) -> Result<(), Failure> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!(capabilities())).map_err(broken)?;
    // The threads end when the server has dropped its connection.
    Server { connection, schemas, documents: Documents::new() }.run()?;
    threads.join().map_err(broken)
}

fn broken(error: impl std::error::Error) -> Failure {
    Failure::new(format!("the editor connection failed: {error}"))
}

fn capabilities() -> ServerCapabilities {
    ServerCapabilities {
        text_document_sync: Some(TextDocumentSyncKind::FULL.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec![".".into(), "/".into(), "@".into()]),
            ..CompletionOptions::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..ServerCapabilities::default()
    }
}

impl Server<'_> {
    fn run(mut self) -> Result<(), Failure> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) => {
                    if self.connection.handle_shutdown(&request).map_err(broken)? {
                        break;
                    }
                    self.send(self.answer(request));
                }
                Message::Notification(notification) => {
                    if let Some(uri) = self.update(&notification) {
                        self.publish_all(uri);
                    }
                }
                Message::Response(_) => {}
            }
        }
        Ok(())
    }

    fn send(&self, message: impl Into<Message>) {
        // If the editor has gone, the next read ends the loop.
        let _ = self.connection.sender.send(message.into());
    }

    /// Returns the URI of the file that changed, if one did.
    fn update<'n>(&mut self, Notification { method, params }: &'n Notification) -> Option<&'n str> {
        let uri = params["textDocument"]["uri"].as_str()?;
        match method.as_str() {
            DidOpenTextDocument::METHOD => self.open(uri, params["textDocument"]["text"].as_str()?.into()),
            // Its project may have changed too.
            DidSaveTextDocument::METHOD => self.open(uri, self.documents.get(uri)?.text.clone()),
            DidChangeTextDocument::METHOD => {
                let text = &mut self.documents.get_mut(uri)?.text;
                for change in params["contentChanges"].as_array()? {
                    text.replace_range(replaced_range(text, change), change["text"].as_str()?);
                }
            }
            DidCloseTextDocument::METHOD => {
                self.documents.remove(uri);
            }
            _ => return None,
        }
        Some(uri)
    }

    fn open(&mut self, uri: &str, text: String) {
        let path = positions::path_of(uri);
        let found = Config::find(path.parent().unwrap_or(Path::new(""))).unwrap_or_else(|failure| {
            self.warn(failure);
            Config::default()
        });
        let config = found.overridden(&[], self.schemas);
        let schemas = config.read_schemas().unwrap_or_else(|failure| {
            self.warn(failure);
            Schemas::new(config.kubernetes.unwrap_or(KubernetesVersion::NEWEST), Vec::new())
        });
        self.documents.insert(uri.into(), Document { path, text, rules: config.rules, schemas });
    }

    fn warn(&self, failure: Failure) {
        let params = ShowMessageParams { typ: MessageType::WARNING, message: failure.message };
        self.send(Notification::new(ShowMessage::METHOD.into(), params));
    }

    /// One file's names are visible in the others.
    fn publish_all(&self, changed: &str) {
        self.publish(changed);
        for other in self.documents.keys().filter(|other| *other != changed) {
            self.publish(other);
        }
    }

    fn publish(&self, uri: &str) {
        let Ok(parsed) = uri.parse::<Uri>() else { return };
        let diagnostics = Analysis::of(uri, &self.documents).map_or_else(Vec::new, |analysis| analysis.diagnostics());
        let params = PublishDiagnosticsParams::new(parsed, diagnostics, None);
        self.send(Notification::new(PublishDiagnostics::METHOD.into(), params));
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let analysis = Analysis::of(uri, &self.documents);
        let cursor = analysis.as_ref().and_then(|analysis| cursor_in(analysis, &params));
        let result = match method.as_str() {
            Completion::METHOD => json!(cursor.map(|cursor| completion::complete(&cursor))),
            HoverRequest::METHOD => json!(cursor.and_then(|cursor| navigation::hover(&cursor))),
            GotoDefinition::METHOD => json!(cursor.and_then(|cursor| navigation::definition(&cursor, uri))),
            Formatting::METHOD => json!(analysis.as_ref().and_then(Analysis::formatting)),
            _ => {
                return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("`{method}` is not supported"));
            }
        };
        Response::new_ok(id, result)
    }
}

/// A change without a range replaces everything.
fn replaced_range(text: &str, change: &Json) -> std::ops::Range<usize> {
    let Ok(range) = serde_json::from_value::<lsp_types::Range>(change["range"].clone()) else { return 0..text.len() };
    let start = positions::offset(text, range.start);
    start..positions::offset(text, range.end).max(start)
}

fn cursor_in<'a>(analysis: &'a Analysis, params: &Json) -> Option<Cursor<'a>> {
    let params: TextDocumentPositionParams = serde_json::from_value(params.clone()).ok()?;
    Some(Cursor { analysis, offset: positions::offset(&analysis.source.text, params.position) })
}
