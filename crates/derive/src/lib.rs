//! `#[derive(Entity)]`, which makes a rowplan entity from a struct. It is documented at `rowplan::Model`.

mod names;

use heck::ToSnakeCase;
use names::Naming;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DataEnum, DeriveInput, Error, Expr, Fields, Ident, LitStr, Result};

/// Implements `rowplan::Model` and `rowplan::FieldType` for a struct, and `FieldType` for an enum without data.
#[proc_macro_derive(Entity, attributes(rowplan))]
pub fn derive_entity(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&syn::parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let (name, naming) = (&input.ident, Naming::of(&input.attrs)?);
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let (fields, model) = match &input.data {
        Data::Enum(choices) => (enum_field(choices, &naming)?, None),
        Data::Struct(syn::DataStruct { fields: Fields::Named(members), .. }) => {
            let nested = quote! {
                let group = ::rowplan::Entity::new(name).group(name, <Self as ::rowplan::Model>::entity().fields);
                group.fields
            };
            (nested, Some(entity(input, members, &naming)?))
        }
        _ => return Err(Error::new_spanned(name, "an entity is a struct with named fields, or an enum without data")),
    };
    let model = model.map(|body| quote!(impl #parameters ::rowplan::Model for #name #arguments #bounds { fn entity() -> ::rowplan::Entity { #body } }));
    Ok(quote! {
        #model
        impl #parameters ::rowplan::FieldType for #name #arguments #bounds {
            fn fields(name: &str) -> ::std::vec::Vec<::rowplan::Field> { #fields }
        }
    })
}

fn enum_field(choices: &DataEnum, naming: &Naming) -> Result<TokenStream> {
    let name = |variant: &syn::Variant| match variant.fields {
        Fields::Unit => naming.name(&variant.ident, &variant.attrs),
        _ => Err(Error::new_spanned(variant, "a choice of an enum field cannot hold data")),
    };
    let names = choices.variants.iter().map(name).collect::<Result<Vec<_>>>()?;
    Ok(quote!(::std::vec![::rowplan::Field::new(name, ::rowplan::Type::choices([#(#names),*])).required()]))
}

fn each_option(
    attributes: &[Attribute],
    mut visit: impl FnMut(&Ident, &ParseNestedMeta<'_>) -> Result<()>,
) -> Result<()> {
    let mut own = attributes.iter().filter(|attribute| attribute.path().is_ident("rowplan"));
    own.try_for_each(|attribute| attribute.parse_nested_meta(|option| visit(option.path.require_ident()?, &option)))
}

fn entity(input: &DeriveInput, members: &syn::FieldsNamed, naming: &Naming) -> Result<TokenStream> {
    let (mut name, mut steps, mut names) = (input.ident.to_string().to_snake_case(), Vec::new(), Vec::new());
    for (member, ident) in members.named.iter().filter_map(|member| Some((member, member.ident.as_ref()?))) {
        let name = naming.name(ident, &member.attrs)?;
        steps.extend(field(member, &name)?.inspect(|_| names.push((ident, name))));
    }
    each_option(&input.attrs, |word, option| {
        let text = || option.value()?.parse::<LitStr>();
        match word.to_string().as_str() {
            "name" => name = text()?.value(),
            "table" | "label" | "alias" => steps.push(text().map(|text| quote!(entity = entity.#word(#text);))?),
            "key" => {
                let mut parts = Vec::new();
                option.parse_nested_meta(|part| {
                    let found = names.iter().find(|(ident, _)| part.path.is_ident(*ident));
                    found
                        .map(|(_, name)| parts.push(name.clone()))
                        .ok_or_else(|| part.error("the struct has no such field"))
                })?;
                steps.push(quote!(entity = entity.key([#(#parts),*]);));
            }
            "link" => option.parse_nested_meta(|link| {
                let (name, target) = (link.path.require_ident()?.to_string(), link.value()?.parse::<LitStr>()?);
                steps.push(quote!(entity = entity.link(::rowplan::Link::new(#name, #target));));
                Ok(())
            })?,
            _ => return Err(option.error("expected name, table, label, alias, key or link")),
        }
        Ok(())
    })?;
    Ok(quote!(let mut entity = ::rowplan::Entity::new(#name); #(#steps)* entity))
}

/// The statements that add one member to `entity`, unless it is skipped.
fn field(member: &syn::Field, name: &str) -> Result<Option<TokenStream>> {
    let (mut changes, mut after, mut is_skipped) = (Vec::new(), Vec::new(), false);
    each_option(&member.attrs, |word, option| {
        let (text, value) = (|| option.value()?.parse::<LitStr>(), || option.value()?.parse::<Expr>());
        match word.to_string().as_str() {
            "skip" => is_skipped = true,
            "key" => after.push(quote!(entity = entity.key([#name]);)),
            "generated" | "read_only" | "keep_spaces" => changes.push(quote!(field = field.#word();)),
            "column" | "label" | "alias" => changes.push(text().map(|text| quote!(field = field.#word(#text);))?),
            "default" => changes.push(value().map(|value| quote_spanned!(value.span()=> field = field.default(#value);))?),
            "min" | "max" | "min_length" | "max_length" | "precision" | "scale" => {
                changes.push(value().map(|value| quote_spanned!(value.span()=> field.rules = field.rules.#word(#value);))?);
            }
            "references" => {
                let (target, stem) = (text()?, ["_id", "Id"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name));
                after.push(quote!(entity = entity.reference(::rowplan::Reference::new(#stem, #target).held_in(#name));));
            }
            _ => return Err(option.error("expected key, generated, read_only, keep_spaces, skip, references, column, label, alias, default, or a bound such as min or scale")),
        }
        Ok(())
    })?;
    let kind = &member.ty;
    let fields = quote_spanned!(kind.span()=> <#kind as ::rowplan::FieldType>::fields(#name));
    let mutable = (!changes.is_empty()).then(|| quote!(mut));
    Ok((!is_skipped)
        .then(|| quote!(for #mutable field in #fields { #(#changes)* entity = entity.field(field); } #(#after)*)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_attributes_are_named() {
        let cases = [
            ("#[rowplan(key(cod))] struct P { code: String }", "no such field"),
            ("struct P { #[rowplan(lable = \"x\")] code: String }", "expected key"),
            ("#[rowplan(tabel = \"x\")] struct P { code: String }", "expected name"),
            ("struct P(String);", "named fields"),
            ("enum P { A(u8) }", "cannot hold data"),
        ];
        for (source, message) in cases {
            let error = expand(&syn::parse_str(source).unwrap()).unwrap_err();
            assert!(error.to_string().contains(message), "{source}: {error}");
        }
    }
}
