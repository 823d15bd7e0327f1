use crate::project::{Project, file};

crate::trials!(; gradle_through_its_wrapper);

const BUILD: &str = "apply plugin: 'java'
dependencies { testImplementation fileTree(dir: '/usr/share/java', include: ['junit4.jar', 'hamcrest.jar']) }
tasks.register('lint') { doLast { assert !file('untidy').exists() } }";
const CART: &str = "package shop;
public class CartTest {
    @org.junit.Test
    public void adds() {
        org.junit.Assert.assertEquals(1, 2);
    }
    @org.junit.Test
    public void breaks() {
        throw new IllegalStateException();
    }
}";

fn gradle_through_its_wrapper() {
    let gradle = devgate_testkit::tools::tool("runners/gradle/bin/gradle");
    let tax = "package shop; public class TaxTest { @org.junit.Test public void low() {} }";
    let project = Project::new(&[
        ("build.gradle", BUILD),
        ("gradlew", &format!("#!/bin/sh\nexec {} --offline \"$@\"", gradle.display())),
        ("src/test/java/shop/CartTest.java", CART),
        ("src/test/java/shop/TaxTest.java", tax),
        ("untidy", ""),
    ]);
    let all =
        ["Failed shop.CartTest.adds", "Failed shop.CartTest.breaks", "Passed shop.TaxTest.low"];
    // The old failures must not stand for that of the other task.
    project
        .settled("true && ./gradlew test lint")
        .is_cut_short(&all)
        .blames("shop.CartTest.adds", &["org.junit.Assert.assertEquals(1, 2);"])
        .blames("shop.CartTest.breaks", &["error"]);
    project
        .narrowed("./gradlew test", file("src/test/java/shop/TaxTest.java"))
        .completes(&all[2..]);
}
