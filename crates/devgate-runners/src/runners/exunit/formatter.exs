defmodule Devgate.Formatter do
  @moduledoc "An ExUnit formatter that writes devgate's records."
  use GenServer

  @impl true
  def init(_options) do
    write("start")
    {:ok, :complete}
  end

  @impl true
  def handle_cast({:test_finished, test}, state) do
    file = Path.relative_to(test.tags.file, System.fetch_env!("DEVGATE_TREE"))
    path = Enum.reject([test.tags[:describe], title(test)], &is_nil/1)
    {outcome, causes} = verdict(test)
    id = Enum.join([file | path], " > ")
    write(%{result: %{id: id, file: file, path: path, outcome: outcome, causes: causes}})
    File.write(System.fetch_env!("DEVGATE_PROGRESS"), "+\n", [:append])
    {:noreply, state}
  end

  def handle_cast(:max_failures_reached, _state), do: {:noreply, :cut_short}

  def handle_cast(event, :complete) when elem(event, 0) == :suite_finished do
    write("end")
    {:noreply, :complete}
  end

  def handle_cast(_event, state), do: {:noreply, state}

  @spec title(ExUnit.Test.t()) :: String.t()
  defp title(%{name: name, tags: tags}) do
    prefix = Enum.join(Enum.reject([tags[:test_type], tags[:describe]], &is_nil/1), " ")
    String.replace_prefix(to_string(name), prefix <> " ", "")
  end

  @spec verdict(ExUnit.Test.t()) :: {String.t(), [map()]}
  defp verdict(%{state: nil}), do: {"passed", []}
  defp verdict(%{state: {:failed, failures}} = test), do: {"failed", causes(failures, test)}

  defp verdict(%{state: {:invalid, %{state: {:failed, failures}}}} = test),
    do: {"failed", causes(failures, test)}

  defp verdict(_test), do: {"skipped", []}

  @spec causes([tuple()], ExUnit.Test.t()) :: [map()]
  defp causes(failures, test) do
    for {kind, reason, stack} <- failures do
      in_test = Enum.any?(stack, &(elem(&1, 0) == test.module and elem(&1, 1) == test.name))
      frames = for {_, _, _, at} <- stack, at[:file], do: "at #{Path.expand(at[:file])}:#{at[:line]}"

      %{
        asserted: in_test and is_struct(reason, ExUnit.AssertionError),
        message: Exception.format_banner(kind, reason, stack),
        stack: Enum.join(frames, "\n")
      }
    end
  end

  @spec write(term()) :: :ok
  defp write(record),
    do: File.write!(System.fetch_env!("DEVGATE_RECORDS"), [json(record), ?\n], [:append])

  # Elixir has a JSON encoder only from 1.18 on.
  @spec json(term()) :: iodata()
  defp json(map) when is_map(map),
    do: [?{, Enum.map_intersperse(map, ?,, fn {key, it} -> [json("#{key}"), ?:, json(it)] end), ?}]

  defp json(list) when is_list(list), do: [?[, Enum.map_intersperse(list, ?,, &json/1), ?]]
  defp json(flag) when is_boolean(flag), do: to_string(flag)
  defp json(text), do: [?", for(<<byte <- text>>, do: escape(byte)), ?"]

  @spec escape(byte()) :: iodata() | byte()
  defp escape(byte) when byte < 32 or byte in [?", ?\\], do: ["\\u00", Base.encode16(<<byte>>)]
  defp escape(byte), do: byte
end
