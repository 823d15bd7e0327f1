use crate::project::{Project, file};

crate::trials!(; dotnet_test);

const CART: &str = r#"namespace Shop;
public class CartTests
{
    public static void Adds()
    {
        throw new AssertException("not two");
    }
    public static void Breaks() { File.ReadAllText(".env"); }
}"#;

fn dotnet_test() {
    let project = Project::new(&[
        (
            "nuget.config",
            "<configuration><packageSources><clear/></packageSources></configuration>",
        ),
        ("Shop.TestAdapter.csproj", include_str!("project.xml")),
        ("Adapter.cs", include_str!("Adapter.cs")),
        ("CartTests.cs", CART),
        ("Tax.cs", "namespace Shop; \npublic class TaxTests { public static void Low() {} }"),
    ])
    .with_tool("runners/dotnet/lib/dotnet/dotnet");
    let home = project.bench.tree.join(".home");
    let project = project
        .with_variable("DOTNET_CLI_HOME", home)
        .with_variable("DOTNET_CLI_TELEMETRY_OPTOUT", "1")
        .with_variable("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1")
        .with_variable("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false")
        .with_variable("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    let all =
        ["Failed Shop.CartTests.Adds", "Failed Shop.CartTests.Breaks", "Passed Shop.TaxTests.Low"];
    project
        .run("dotnet test")
        .completes(&all)
        .places("Shop.CartTests.Adds", "CartTests.cs", &["CartTests", "Adds"], "not two")
        .blames("Shop.CartTests.Adds", &[r#"throw new AssertException("not two");"#])
        .blames("Shop.CartTests.Breaks", &["error"]);
    project.narrowed("dotnet test --no-build", file("Tax.cs")).completes(&all[2..]);
    let broken = "class TaxTests { int n = Nothing; }";
    project.cannot_load("dotnet test --no-restore", "Tax.cs", broken, "'Nothing' does not exist");
}
