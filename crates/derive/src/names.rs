//! The names that serde gives members, which fields must have too, since structs are read through serde.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, Meta, Result, Token};

/// A container's `rename_all`.
pub(crate) struct Naming(Option<String>);

/// The text of `#[serde(option = "…")]`.
fn serde_option(attributes: &[Attribute], name: &str) -> Result<Option<String>> {
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("serde")) {
        for option in attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)? {
            if let Meta::NameValue(pair) = option
                && let (true, Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) = (pair.path.is_ident(name), &pair.value)
            {
                return Ok(Some(text.value()));
            }
        }
    }
    Ok(None)
}

impl Naming {
    pub fn of(attributes: &[Attribute]) -> Result<Self> {
        serde_option(attributes, "rename_all").map(Self)
    }

    pub fn name(&self, ident: &Ident, attributes: &[Attribute]) -> Result<String> {
        let name = ident.unraw().to_string();
        Ok(serde_option(attributes, "rename")?.unwrap_or_else(|| match self.0.as_deref() {
            Some("lowercase") => name.to_lowercase(),
            Some("UPPERCASE") => name.to_uppercase(),
            Some("PascalCase") => name.to_upper_camel_case(),
            Some("camelCase") => name.to_lower_camel_case(),
            Some("snake_case") => name.to_snake_case(),
            Some("SCREAMING_SNAKE_CASE") => name.to_shouty_snake_case(),
            Some("kebab-case") => name.to_kebab_case(),
            Some("SCREAMING-KEBAB-CASE") => name.to_shouty_kebab_case(),
            _ => name,
        }))
    }
}
