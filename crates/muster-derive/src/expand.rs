//! Builds the trait implementations for a struct or an enum.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Generics, Result, parse_quote};

use crate::attributes;
use crate::field::Field;

/// A struct, or one variant of an enum.
struct Record {
    name: String,
    constructor: TokenStream,
    fields: Vec<Field>,
}

impl Record {
    fn pattern(&self) -> TokenStream {
        let constructor = &self.constructor;
        let members = self.fields.iter().map(|field| &field.member);
        let bindings = self.fields.iter().map(|field| &field.binding);
        quote!(#constructor { #(#members: #bindings),* })
    }

    fn lanes(&self) -> TokenStream {
        let codecs = self.fields.iter().map(Field::codec);
        quote!((0 #(+ #codecs::LANES)*))
    }

    fn fixed(&self) -> TokenStream {
        let codecs = self.fields.iter().map(Field::codec);
        quote!((true #(&& #codecs::FIXED)*))
    }

    fn describe(&self, name: &TokenStream, default: &TokenStream) -> TokenStream {
        let fields = self.fields.iter().map(|field| field.describe(&self.fields));
        quote!(__muster::Record { name: #name, fields: ::std::vec![#(#fields),*], default: #default })
    }

    fn write(&self) -> TokenStream {
        self.fields.iter().map(Field::write).collect()
    }

    fn read(&self) -> TokenStream {
        let constructor = &self.constructor;
        let members = self.fields.iter().map(|field| &field.member);
        let reads = self.fields.iter().map(Field::read);
        quote!(#constructor { #(#members: #reads),* })
    }
}

/// The parts of the codec trait that differ between structs and enums.
struct Body {
    lanes: TokenStream,
    fixed: TokenStream,
    describe: TokenStream,
    write: TokenStream,
    read: TokenStream,
}

fn own_default() -> TokenStream {
    quote!(__muster::DefaultProbe::<Self>::NEW.default_value())
}

fn struct_body(record: &Record) -> Body {
    let (pattern, write) = (record.pattern(), record.write());
    let describe = record.describe(&quote!(__name), &own_default());
    Body {
        lanes: record.lanes(),
        fixed: record.fixed(),
        describe: quote!(__muster::Type::Struct(#describe)),
        write: quote!(let #pattern = self; #write),
        read: record.read(),
    }
}

/// An enum's lanes are its tag, then every variant's lanes; those of the other variants are zero.
fn enum_body(variants: &[Record]) -> Body {
    let lanes: Vec<_> = variants.iter().map(Record::lanes).collect();
    let fixed = variants.iter().map(Record::fixed);
    let last = variants.len() as i32 - 1;
    let tag = quote!(__muster::Span::up_to(#last));
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    for (index, variant) in variants.iter().enumerate() {
        let (before, after) = (&lanes[..index], &lanes[index + 1..]);
        let (before, after) = (quote!(0 #(+ #before)*), quote!(0 #(+ #after)*));
        let (pattern, write, read) = (variant.pattern(), variant.write(), variant.read());
        let index = index as i32;
        writes.push(quote!(#pattern => {
            __sink.lane(#index, #tag);
            __sink.pad(#before);
            #write
            __sink.pad(#after);
        }));
        let arm = match index == last {
            true => quote!(_),
            false => quote!(#index),
        };
        reads.push(quote!(#arm => {
            __source.pad(#before);
            let __value = #read;
            __source.pad(#after);
            __value
        }));
    }
    let described = variants.iter().enumerate().map(|(index, variant)| {
        let (name, default) = match index {
            0 => (&variant.name, own_default()),
            _ => (&variant.name, quote!(__muster::DefaultValue::NONE)),
        };
        variant.describe(&quote!(#name.into()), &default)
    });
    let inline = quote!(<Self as __muster::Net<__muster::Plain>>::FIXED);
    let write = quote!(match self { #(#writes)* });
    let read = quote!(match __source.lane(#tag) { #(#reads)* });
    Body {
        lanes: quote!(if #inline { 1 #(+ #lanes)* } else { 0 }),
        fixed: quote!(__muster::stays_inline(true #(&& #fixed)*, 1 #(+ #lanes)*)),
        describe: quote!(__muster::Type::Enum(__name, ::std::vec![#(#described),*])),
        write: quote!(if #inline { #write } else { let __sink = __sink.packed(); #write }),
        read: quote!(if #inline { #read } else { let __source = __source.packed(); #read }),
    }
}

fn records(input: &DeriveInput, name: &str) -> Result<Vec<Record>> {
    let refuse = |message| Err(Error::new_spanned(&input.ident, message));
    match &input.data {
        Data::Struct(data) => Ok(vec![Record {
            name: name.to_owned(),
            constructor: quote!(Self),
            fields: Field::parse_all(&data.fields, name, 0)?,
        }]),
        Data::Enum(data) if data.variants.is_empty() => {
            refuse("an enum needs a variant to be replicated")
        }
        Data::Enum(data) => (data.variants.iter().enumerate())
            .map(|(index, variant)| {
                let ident = &variant.ident;
                let own =
                    attributes::name(&variant.attrs)?.unwrap_or_else(|| ident.unraw().to_string());
                Ok(Record {
                    fields: Field::parse_all(&variant.fields, &format!("{name}::{own}"), index)?,
                    name: own,
                    constructor: quote!(Self::#ident),
                })
            })
            .collect(),
        Data::Union(_) => refuse("a union cannot be replicated; use an enum"),
    }
}

fn bounded_generics(input: &DeriveInput, records: &[Record]) -> Result<Generics> {
    let mut generics = input.generics.clone();
    if let Some(lifetime) = generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a replicated type owns its data, so it cannot borrow",
        ));
    }
    let predicates = &mut generics.make_where_clause().predicates;
    for parameter in input.generics.type_params() {
        let ident = &parameter.ident;
        predicates.push(parse_quote!(#ident: __muster::Net<__muster::Plain>));
    }
    if !input.generics.params.is_empty() {
        let fields = records.iter().flat_map(|record| &record.fields);
        for bound in fields.map(Field::bound) {
            predicates.push(parse_quote!(#bound));
        }
    }
    Ok(generics)
}

/// An expression for the type's name, with its parameters.
fn full_name(name: &str, generics: &Generics) -> TokenStream {
    let types = generics.type_params().map(|parameter| &parameter.ident);
    let constants = generics.const_params().map(|parameter| &parameter.ident);
    quote!(__muster::generic_name(#name, &[
        #(__muster::name_of::<#types>(__stack),)*
        #(::std::string::ToString::to_string(&#constants),)*
    ]))
}

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let name = attributes::name(&input.attrs)?.unwrap_or_else(|| ident.unraw().to_string());
    let records = records(input, &name)?;
    let Body {
        lanes,
        fixed,
        describe,
        write,
        read,
    } = match &input.data {
        Data::Enum(_) => enum_body(&records),
        _ => struct_body(&records[0]),
    };
    let generics = bounded_generics(input, &records)?;
    let (parameters, arguments, predicates) = generics.split_for_impl();
    let full_name = full_name(&name, &input.generics);
    let (mut constants, mut checks) = (TokenStream::new(), TokenStream::new());
    for Record { fields, .. } in &records {
        constants.extend(fields.iter().map(Field::constant));
        checks.extend(fields.iter().map(|field| field.checks(fields)));
    }
    // Checks that mention a type parameter can run only once the type is used.
    let (early_checks, late_checks) = match input.generics.params.is_empty() {
        true => (quote!(const _: () = { #checks };), None),
        false => (TokenStream::new(), Some(checks)),
    };
    Ok(quote! {
        #[allow(non_shorthand_field_patterns, unused_imports, unused_parens, clippy::all)]
        const _: () = {
            use ::muster::__private::derive as __muster;
            use __muster::{NoDefault as _, Sink as _, Source as _};
            #constants
            #early_checks

            #[automatically_derived]
            #[doc(hidden)]
            impl #parameters __muster::Net<__muster::Plain> for #ident #arguments #predicates {
                const LANES: usize = { #late_checks #lanes };
                const FIXED: bool = #fixed;

                fn describe(_: &__muster::Attrs<__muster::Plain>, __stack: &mut __muster::TypeStack) -> __muster::Type {
                    let __name = #full_name;
                    __stack.enter::<Self>(__name, |__name, __stack| #describe)
                }

                #[inline]
                fn write<__S: __muster::Sink>(&self, _: &__muster::Attrs<__muster::Plain>, __sink: &mut __S) {
                    #write
                }

                #[inline]
                fn read<__S: __muster::Source>(_: &__muster::Attrs<__muster::Plain>, __source: &mut __S) -> Self {
                    #read
                }
            }

            #[automatically_derived]
            impl #parameters __muster::Replicate for #ident #arguments #predicates {}
        };
    })
}
