//! What each provider's API sends.

use serde_json::{Value, json};

use crate::Reply;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// Anthropic's, for Claude Code.
    Messages,
    /// OpenAI's, for Codex.
    Responses,
    /// OpenAI's older one, for OpenCode.
    Chat,
    Gemini,
}

impl Dialect {
    /// The dialect of a request's first line, if that asks for a reply.
    pub fn of(line: &str) -> Option<Self> {
        let path = line.strip_prefix("POST ")?.split([' ', '?']).next()?;
        match path {
            "/v1/messages" => Some(Self::Messages),
            "/v1/responses" => Some(Self::Responses),
            "/v1/chat/completions" => Some(Self::Chat),
            _ => path.ends_with(":streamGenerateContent").then_some(Self::Gemini),
        }
    }

    /// The start of a reply.
    pub fn opening(self, number: usize) -> String {
        let id = format!("msg_{number}");
        events([match self {
            Self::Messages => json!({"type": "message_start", "message": {
                "id": id, "type": "message", "role": "assistant", "model": "claude-sonnet-4-5",
                "content": [],
                "usage": {"input_tokens": 800, "cache_read_input_tokens": 200, "output_tokens": 1},
            }}),
            Self::Responses => json!({"type": "response.created", "response": {"id": id}}),
            Self::Chat => json!({"choices": [{"index": 0, "delta": {"role": "assistant"}}]}),
            Self::Gemini => return String::new(),
        }])
    }

    pub fn text(self, number: usize, text: &str) -> String {
        let content = match self {
            Self::Messages => json!([
                {"type": "text", "text": ""},
                {"type": "text_delta", "text": text},
            ]),
            Self::Responses => json!({
                "type": "message", "role": "assistant",
                "content": [{"type": "output_text", "text": text}],
            }),
            Self::Chat => json!({"content": text}),
            Self::Gemini => json!({"text": text}),
        };
        self.reply(number, &content, false)
    }

    pub fn shell(self, number: usize, line: &str) -> String {
        let (name, input) = match self {
            Self::Messages => ("Bash", json!({"command": line})),
            Self::Responses => ("exec_command", json!({"cmd": line, "yield_time_ms": 30_000})),
            Self::Chat => ("bash", json!({"command": line, "description": "A scripted step"})),
            Self::Gemini => ("run_shell_command", json!({"command": line})),
        };
        self.tool(number, name, &input)
    }

    pub fn tool(self, number: usize, name: &str, input: &Value) -> String {
        let (id, text) = (format!("call_{number}"), input.to_string());
        let content = match self {
            Self::Messages => json!([
                {"type": "tool_use", "id": id, "name": name, "input": {}},
                {"type": "input_json_delta", "partial_json": text},
            ]),
            Self::Responses => {
                let mut call = json!({"type": "function_call", "call_id": id, "name": name, "arguments": text});
                // An MCP server's tools are in a namespace of their own.
                if let Some((server, tool)) = name.rsplit_once("__") {
                    (call["namespace"], call["name"]) = (server.into(), tool.into());
                }
                call
            }
            Self::Chat => json!({"tool_calls": [{
                "index": 0, "id": id, "type": "function",
                "function": {"name": name, "arguments": text},
            }]}),
            Self::Gemini => json!({"functionCall": {"name": name, "args": input}}),
        };
        self.reply(number, &content, true)
    }

    fn reply(self, number: usize, content: &Value, calls: bool) -> String {
        let rest = match self {
            Self::Messages => events([
                json!({"type": "content_block_start", "index": 0, "content_block": content[0]}),
                json!({"type": "content_block_delta", "index": 0, "delta": content[1]}),
                json!({"type": "content_block_stop", "index": 0}),
                json!({
                    "type": "message_delta", "usage": {"output_tokens": 100},
                    "delta": {"stop_reason": if calls { "tool_use" } else { "end_turn" }},
                }),
                json!({"type": "message_stop"}),
            ]),
            Self::Responses => events([
                json!({"type": "response.output_item.done", "item": content}),
                json!({"type": "response.completed", "response": {
                    "id": format!("msg_{number}"),
                    "usage": {
                        "input_tokens": 1000, "input_tokens_details": {"cached_tokens": 200},
                        "output_tokens": 100, "total_tokens": 1100,
                    },
                }}),
            ]),
            Self::Chat => {
                let reason = if calls { "tool_calls" } else { "stop" };
                events([
                    json!({"choices": [{"index": 0, "delta": content}]}),
                    json!({
                        "choices": [{"index": 0, "delta": {}, "finish_reason": reason}],
                        "usage": {
                            "prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 200},
                            "completion_tokens": 100, "total_tokens": 1100,
                        },
                    }),
                ]) + "data: [DONE]\n\n"
            }
            Self::Gemini => events([json!({
                "candidates": [
                    {"content": {"role": "model", "parts": [content]}, "finishReason": "STOP"},
                ],
                "usageMetadata": {
                    "promptTokenCount": 1000, "cachedContentTokenCount": 200,
                    "candidatesTokenCount": 80, "thoughtsTokenCount": 20, "totalTokenCount": 1100,
                },
            })]),
        };
        self.opening(number) + &rest
    }

    /// The status and body of a failure.
    pub fn failure(self, reply: &Reply) -> (u16, Value) {
        let (status, kind, message) = match reply {
            Reply::Unauthorized => (401, "authentication_error", "Invalid API key"),
            Reply::RateLimited(_) => (429, "rate_limit_error", "Rate limit reached"),
            Reply::QuotaSpent if self == Self::Messages => {
                (400, "invalid_request_error", "Your credit balance is too low")
            }
            Reply::QuotaSpent => (429, "insufficient_quota", "You exceeded your current quota"),
            _ => (529, "overloaded_error", "Overloaded"),
        };
        if self != Self::Gemini {
            let error = json!({"type": kind, "code": kind, "message": message});
            return (status, json!({"type": "error", "error": error}));
        }
        let details = match reply {
            Reply::RateLimited(Some(seconds)) => json!([{
                "@type": "type.googleapis.com/google.rpc.RetryInfo",
                "retryDelay": format!("{seconds}s"),
            }]),
            Reply::QuotaSpent => json!([{
                "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
            }]),
            _ => json!([]),
        };
        (status, json!({"error": {"code": status, "message": message, "details": details}}))
    }
}

fn events<const N: usize>(events: [Value; N]) -> String {
    let event = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.map(event).concat()
}
