use devgate_lang::missing::{Kind, missing_names};

#[test]
fn each_tool_names_what_is_missing() {
    let table = [
        ("ModuleNotFoundError: No module named 'shop.tax'", Kind::Module, "tax"),
        ("ImportError: cannot import name 'größe' from 'a'", Kind::Import, "größe"),
        ("AttributeError: module 'a' has no attribute 'slug'", Kind::Member, "slug"),
        ("TypeError: A.f() takes 1 positional argument but 2 were given", Kind::Signature, "A.f"),
        ("Error: Cannot find module '../src/sales-tax.js'", Kind::Module, "tax"),
        ("TypeError: (0 , a.slug) is not a function", Kind::Member, "slug"),
        ("error[E0425]: cannot find function `slug` in this scope", Kind::Variable, "slug"),
        ("./a_test.go:7:2: undefined: text.Slug", Kind::Variable, "Slug"),
        ("  symbol:   method slug(String)", Kind::Variable, "slug"),
        ("e: A.kt:3:9 Unresolved reference 'slug'.", Kind::Variable, "slug"),
        ("NameError: uninitialized constant Shop::Tax", Kind::Variable, "Tax"),
        (r"Error: Call to undefined method App\Cart::tax()", Kind::Member, "tax"),
        ("error CS0117: 'Cart' does not contain a definition for 'Tax'", Kind::Member, "Tax"),
        ("function Shop.Cart.tax/1 is undefined or private", Kind::Member, "tax"),
        ("a.cpp:4:3: error: ‘tax’ was not declared in this scope", Kind::Variable, "tax"),
        ("Can't locate Shop/Tax.pm in @INC (you may need to install", Kind::Module, "Tax"),
        (r#""tax" is not exported by the Shop module"#, Kind::Import, "tax"),
        (r#"Bareword "Shop::RATE" not allowed while "strict subs""#, Kind::Variable, "RATE"),
        ("Undefined subroutine &Shop::tax called at t/a.t line 4.", Kind::Member, "tax"),
        (r#"Can't locate object method "tax" via package "Shop""#, Kind::Member, "tax"),
        ("Too many arguments for subroutine 'Shop::tax' (got 2", Kind::Signature, "tax"),
        ("[Errno 2] No such file or directory: 'data/a.json'", Kind::File, "a.json"),
        ("cat: data/a.json: No such file or directory", Kind::File, "a.json"),
        ("sh: 1: slug: not found", Kind::Program, "slug"),
    ];
    for (output, kind, name) in table {
        let first = missing_names(output).next().map(|it| (it.kind, it.name));
        assert_eq!(first, Some((kind, name)), "{output}");
    }
}

#[test]
fn a_wrong_value_is_no_missing_name() {
    for output in [
        "AssertionError: 25 != 50",
        "AttributeError: 'NoneType' object has no attribute 'total'",
        "NoMethodError: undefined method `total' for nil:NilClass",
        r#"Can't call method "total" on an undefined value at t/a.t line 4."#,
        "expected 200, got 404: not found in cache",
    ] {
        assert_eq!(missing_names(output).next(), None, "{output}");
    }
}
