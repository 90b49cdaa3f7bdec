//! An MCP server on standard input and output. Each tool answers with the JSON of a command.

mod bound;
mod memory;
mod project;
mod tool;
mod work;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use omac_runtime::Stop;
use omac_runtime::text::inert;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::Semaphore;

use self::tool::{Entry, Place};

const INSTRUCTIONS: &str = "omac remembers what this repository has learned, and runs its checks. \
    Call `brief` before a task and `search` on an error or a puzzle. Call `verify` before you say \
    that work is done, and `remember` for a lesson that the code does not show. Only a person can \
    waive a finding or approve a lesson.";

/// How many calls run at once. The others wait.
const AT_ONCE: u32 = 8;
/// How often a client that asks for it hears that a call is still running.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// The client did not open a session.
#[derive(Debug, thiserror::Error)]
#[error("{0}; `omac mcp` is for an MCP client to start, and `omac plug` sets one up")]
pub struct Error(Box<ServerInitializeError>);

/// Serves the project that `folder` is in, until the input ends or `stop` says so. By then every
/// call has ended, and its processes with it. A read of standard input may still be pending.
pub async fn serve(folder: &Path, stop: &Stop) -> Result<(), Error> {
    let (calls, stop) = (Arc::new(Semaphore::new(AT_ONCE as usize)), stop.child_token());
    let tools = [memory::tools(), project::tools(), work::tools()].into_iter().flatten().collect();
    let server = Server { folder: folder.into(), tools, calls: Arc::clone(&calls) };
    match server.serve_with_ct(rmcp::transport::stdio(), stop.clone()).await {
        Ok(running) => drop(running.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {}
        Err(error) => return Err(Error(error.into())),
    }
    stop.cancel();
    drop(calls.acquire_many(AT_ONCE).await);
    Ok(())
}

struct Server {
    folder: PathBuf,
    tools: Vec<Entry>,
    calls: Arc<Semaphore>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("omac", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|it| it.about.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|it| it.about.name == request.name) else {
            let names: Vec<_> = self.tools.iter().map(|it| &*it.about.name).collect();
            let said = format!("there is no such tool; call one of {}", names.join(", "));
            return Err(ErrorData::invalid_params(said, None));
        };
        let turn = Arc::clone(&self.calls).acquire_owned().await;
        let place = Place { folder: self.folder.clone(), stop: context.ct.child_token() };
        let _ends_with_the_call = place.stop.clone().drop_guard();
        let (call, arguments) = (tool.call, request.arguments.unwrap_or_default());
        // git and SQLite block, and this thread must go on hearing cancellations.
        let mut running = tokio::task::spawn_blocking(move || (call(arguments, &place), turn).0);
        let mut beats = 0.0;
        let ended = loop {
            if let Ok(ended) = tokio::time::timeout(HEARTBEAT, &mut running).await {
                break ended.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
            }
            if let Some(token) = context.meta.get_progress_token() {
                beats += 1.0;
                drop(
                    context
                        .peer
                        .notify_progress(ProgressNotificationParam::new(token, beats))
                        .await,
                );
            }
        };
        let result = match ended {
            Ok(json) => CallToolResult::structured(bound::json(json)),
            Err(refusal) => {
                CallToolResult::error(vec![ContentBlock::text(bound::message(&inert(&refusal.0)))])
            }
        };
        Ok(result.into())
    }
}
