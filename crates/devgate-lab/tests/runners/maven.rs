//! Maven and JUnit 5, offline from Debian's repository.

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![needs "maven": every_module_gets_its_labels]
}

const REPOSITORY: &str = "/usr/share/maven-repo";
const CART: &str = "core/src/main/java/Cart.java";
const CART_TEST: &str = "core/src/test/java/CartTest.java";
const TILL_TEST: &str = "app/src/test/java/TillTest.java";

/// The latest version, since the others only point to it.
fn plugin(name: &str) -> String {
    let folder = format!("{REPOSITORY}/org/apache/maven/plugins/maven-{name}-plugin");
    let versions =
        fs_err::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let numbers =
        |version: &String| -> Vec<u32> { version.split('.').flat_map(str::parse).collect() };
    let version = versions.max_by_key(numbers).unwrap();
    format!(
        "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
    )
}

fn dependency(group: &str, name: &str, version: &str) -> String {
    format!(
        "<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"
    )
}

fn module(name: &str, dependencies: &str) -> String {
    format!(
        "<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>
        <parent><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version></parent>
        <dependencies>{dependencies}</dependencies></project>"
    )
}

fn test_class(name: &str, members: &str) -> String {
    format!(
        "import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.*;
import org.junit.jupiter.params.provider.*;
class {name} {{\n{members}\n// More.\n}}\n"
    )
}

fn project() -> Story {
    let junit = ["junit-jupiter-engine", "junit-jupiter-params"];
    let junit = junit.map(|name| dependency("org.junit.jupiter", name, "debian")).concat();
    let plugins = ["resources", "compiler", "surefire"].map(plugin).concat();
    let parent = format!("<project><modelVersion>4.0.0</modelVersion>
        <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version><packaging>pom</packaging>
        <modules><module>core</module><module>app</module></modules>
        <properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies>{junit}</dependencies><build><plugins>{plugins}</plugins></build></project>");
    let table = "@ParameterizedTest @CsvSource({\"8,4\"})
        void table(int n, int half) { assertEquals(half, Cart.half(n)); }";
    Story::new(&format!("mvn -B -o -Dmaven.repo.local={REPOSITORY} -DforkCount=0 test"))
        .file(".mvn/jvm.config", "-XX:TieredStopAtLevel=1")
        .file("pom.xml", &parent)
        .file("core/pom.xml", &module("core", ""))
        .file("app/pom.xml", &module("app", &dependency("shop", "core", "1")))
        .file(CART, "class Cart {\nstatic int half(int n) { return n >> 1; }\n}\n")
        .file(CART_TEST, &test_class("CartTest", table))
        .file(
            TILL_TEST,
            &test_class("TillTest", "@Test void sells() { assertEquals(5, Cart.half(10)); }"),
        )
}

fn every_module_gets_its_labels() {
    let cart = "@Test void zero() { assertEquals(0, Cart.half(0)); }
        @Test void priced() { assertNotNull(Cart.class.getResource(\"/prices.txt\")); }";
    let till = "@Test void refunds() { assertEquals(-1, Cart.half(-3)); }
        @Test void doubles() { assertEquals(4, Cart.twice(2)); }";
    let ending = project()
        .replace(CART, "n >> 1; }", "n / 2; }\nstatic int twice(int n) { return n * 2; }")
        .write("core/src/main/resources/prices.txt", "1\n")
        .replace(CART_TEST, "\"8,4\"", "\"8,4\", \"-7,-3\"")
        .replace(CART_TEST, "// More.", cart)
        .replace(TILL_TEST, "// More.", till)
        .run()
        .labels(&[
            ("table", "proven"),
            ("zero", "not-red"),
            ("priced", "proven"),
            ("refunds", "proven"),
            ("doubles", "new-api"),
        ])
        .blocks(&[]);
    assert_eq!(ending.proof("doubles").detail, "cannot find method twice(int)");
}
