import { window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(): Promise<void> {
  const command = workspace.getConfiguration("kmolt").get<string>("path", "kmolt");
  const documentSelector = [{ scheme: "file", language: "kmolt" }];
  const starting = new LanguageClient("kmolt", "kmolt", { command, args: ["lsp"] }, { documentSelector });
  try {
    await starting.start();
    client = starting;
  } catch (error) {
    void window.showErrorMessage(`Cannot run "${command} lsp". Install kmolt, or set kmolt.path. ${String(error)}`);
  }
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
