//! The same answer in each vendor's format.

use serde_json::{Value, json};

use super::Request;

#[derive(Clone, Copy)]
pub enum Said<'a> {
    Text(&'a str),
    Tool(&'a str, &'a Value),
}

pub enum Answer {
    Whole(Value),
    Events(Vec<Value>),
}

#[derive(Clone, Copy)]
pub enum Dialect {
    Anthropic,
    Responses,
    Chat,
    GeminiStream,
    Gemini,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Self> {
        let endings = [
            ("/messages", Self::Anthropic),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
            (":streamGenerateContent", Self::GeminiStream),
            (":generateContent", Self::Gemini),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, dialect)| dialect)
    }

    pub fn answer(self, said: Said, number: usize, request: &Request) -> Answer {
        match self {
            Self::Anthropic => anthropic(said, number, &request.body),
            Self::Responses => Answer::Events(responses(said, number)),
            Self::Chat => Answer::Events(chat(said, number, &request.body["model"])),
            Self::GeminiStream => Answer::Events(vec![gemini(said)]),
            Self::Gemini => Answer::Whole(gemini(said)),
        }
    }
}

fn anthropic(said: Said, number: usize, request: &Value) -> Answer {
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 40,
        "cache_creation_input_tokens": 0, "output_tokens": 20});
    let mut message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "stop_reason": null, "stop_sequence": null,
        "usage": usage});
    let (mut block, (field, content), delta, stop) = match said {
        Said::Text(text) => (
            json!({"type": "text", "text": ""}),
            ("text", json!(text)),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Said::Tool(name, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}}),
            ("input", input.clone()),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    if request["stream"] != true {
        block[field] = content;
        message["content"] = json!([block]);
        message["stop_reason"] = json!(stop);
        return Answer::Whole(message);
    }
    Answer::Events(vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null},
            "usage": {"output_tokens": 20}}),
        json!({"type": "message_stop"}),
    ])
}

fn responses(said: Said, number: usize) -> Vec<Value> {
    let (id, call) = (format!("resp_{number}"), format!("call_{number}"));
    let item = match said {
        Said::Text(text) => json!({"type": "message", "role": "assistant",
            "id": format!("msg_{number}"), "content": [{"type": "output_text", "text": text}]}),
        Said::Tool(name, input @ Value::String(_)) => {
            json!({"type": "custom_tool_call", "call_id": call, "name": name, "input": input})
        }
        Said::Tool(name, input) => json!({"type": "function_call", "call_id": call, "name": name,
            "arguments": input.to_string()}),
    };
    let usage = json!({"input_tokens": 140, "input_tokens_details": {"cached_tokens": 40},
        "output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 160});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn chat(said: Said, number: usize, model: &Value) -> Vec<Value> {
    let (delta, stop) = match said {
        Said::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Said::Tool(name, input) => {
            let call = json!({"index": 0, "id": format!("call_{number}"), "type": "function",
                "function": {"name": name, "arguments": input.to_string()}});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let chunk = |delta: Value, stop: Option<&str>, usage: Value| {
        json!({"id": format!("chat_{number}"), "object": "chat.completion.chunk", "created": 0,
            "model": model, "choices": [{"index": 0, "delta": delta, "finish_reason": stop}],
            "usage": usage})
    };
    let usage = json!({"prompt_tokens": 140, "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens": 20, "total_tokens": 160});
    vec![chunk(delta, None, Value::Null), chunk(json!({}), Some(stop), usage), json!("[DONE]")]
}

fn gemini(said: Said) -> Value {
    let part = match said {
        Said::Text(text) => json!({"text": text}),
        Said::Tool(name, input) => json!({"functionCall": {"name": name, "args": input}}),
    };
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]},
            "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 140, "cachedContentTokenCount": 40,
            "candidatesTokenCount": 20, "totalTokenCount": 160},
    })
}
